#include "core/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace archcast::inline core {

Indices first_indices(std::size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return unmeasured;
  const double at = share * (values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(at);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), at - std::floor(at));
}

double mean(Values values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double pearson(Values a, Values b) {
  const auto constant = [](Values values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  };
  if (constant(a) || constant(b)) return unmeasured;
  const double mean_a = mean(a);
  const double mean_b = mean(b);
  double ab = 0;
  double aa = 0;
  double bb = 0;
  for (std::size_t row = 0; row < a.size(); ++row) {
    ab += (a[row] - mean_a) * (b[row] - mean_b);
    aa += (a[row] - mean_a) * (a[row] - mean_a);
    bb += (b[row] - mean_b) * (b[row] - mean_b);
  }
  return std::clamp(ab / std::sqrt(aa * bb), -1.0, 1.0);
}

}  // namespace archcast::inline core
