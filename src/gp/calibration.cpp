#include "gp/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "core/statistics.hpp"

namespace archcast::gp {

IntervalQuantiles calibrate(const std::vector<double>& residuals) {
  const auto count = static_cast<double>(residuals.size());
  if (count < 2) return {};
  const double tail = std::max(0.0, ((0.05 * (count + 1)) - 1) / (count - 1));
  // Fewer than 19 residuals have no 5% point, so they count for less.
  const double weight = count < 19 ? count / (count + 60) : count / (count + 10);
  return {std::min(-0.1, std::lerp(-IntervalQuantiles::normal, quantile(residuals, tail), weight)),
          std::max(0.1, std::lerp(IntervalQuantiles::normal, quantile(residuals, 1 - tail), weight))};
}

IntervalQuantiles calibrate_from_few(const std::vector<double>& residuals) {
  if (residuals.size() >= 40) return calibrate(residuals);
  double squares = 1;
  for (const double residual : residuals) squares += std::min(residual * residual, 9.0);
  const double ratio = std::sqrt(squares / (residuals.size() - 1.0));
  const auto scaled = [](double by) {
    return IntervalQuantiles{-IntervalQuantiles::normal * by, IntervalQuantiles::normal * by};
  };
  // A handful of residuals can show that the deviations are too small, but not that they are too large.
  return residuals.size() < 10 ? allow_for_few(scaled(std::max(ratio, 1.0)), residuals.size()) : scaled(ratio);
}

IntervalQuantiles allow_for_few(IntervalQuantiles quantiles, std::size_t rows) {
  // Student's t over the normal distribution, at their 95% points, is close to this.
  const double ratio = 1 + (1.2 / std::max(1.0, rows - 1.5));
  return {quantiles.low * ratio, quantiles.high * ratio};
}

}  // namespace archcast::gp
