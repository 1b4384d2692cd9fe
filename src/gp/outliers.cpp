#include "gp/outliers.hpp"

#include <cmath>
#include <functional>

namespace archcast::gp {
namespace {

/// The sizes of the residuals from Siegel's repeated-median line, which up to half the rows cannot move far.
std::vector<double> residual_sizes(Values x, Values y) {
  const std::size_t step = 1 + (y.size() / 200);
  std::vector<double> medians;
  for (std::size_t from = 0; from < y.size(); from += step) {
    std::vector<double> slopes;
    for (std::size_t to = 0; to < y.size(); to += step) {
      if (x[to] != x[from]) slopes.push_back((y[to] - y[from]) / (x[to] - x[from]));
    }
    medians.push_back(slopes.empty() ? 0 : quantile(slopes, 0.5));
  }
  const double slope = quantile(medians, 0.5);
  std::vector<double> residuals(y.size());
  for (std::size_t row = 0; row < y.size(); ++row) residuals[row] = y[row] - (slope * x[row]);
  const double intercept = quantile(residuals, 0.5);
  for (double& residual : residuals) residual = std::abs(residual - intercept);
  return residuals;
}

}  // namespace

std::vector<std::size_t> gross_outliers(const std::vector<std::vector<double>>& inputs, Values y, double least) {
  // With three or four rows, an outlier can take the line with it. Then only the slopes 0 and 1 are tried, and
  // the line that comes nearest to all of the rows is taken.
  const double share = y.size() > 4 ? 0.5 : 1;
  std::vector<double> best = residual_sizes(std::vector<double>(y.size()), y);
  for (const auto& x : inputs) {
    std::vector<double> differences(y.size());
    std::ranges::transform(y, x, differences.begin(), std::minus());
    auto sizes = y.size() > 4 ? residual_sizes(x, y) : residual_sizes(std::vector<double>(y.size()), differences);
    if (quantile(sizes, share) < quantile(best, share)) best = std::move(sizes);
  }
  const double limit = std::max(least, 6 * 1.4826 * quantile(best, 0.5));
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < y.size(); ++row) {
    if (best[row] > limit) rows.push_back(row);
  }
  if (3 * rows.size() > y.size()) rows.clear();
  return rows;
}

}  // namespace archcast::gp
