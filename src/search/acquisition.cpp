#include "search/acquisition.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace archcast::search {
namespace {

/// Below this score, chances come near the least double, and two terms of their asymptotic series are exact enough.
constexpr double far_tail = -30;

double log_density(double z) { return -((z * z) + std::log(2 * std::numbers::pi)) / 2; }
double share_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// log(exp(a) + sign exp(b)), where a is the greater.
double log_of_sum(double a, double b, double sign) {
  return a == -INFINITY ? a : a + std::log1p(sign * std::exp(b - a));
}

}  // namespace

double log_expected_improvement(const Normal& value, double best) {
  const double z = (value.mean - best) / value.deviation;
  return std::log(value.deviation) + (z > far_tail ? std::log(std::exp(log_density(z)) + (z * share_below(z)))
                                                   : log_density(z) + std::log((1 - (3 / (z * z))) / (z * z)));
}

double log_chance_below(const Normal& value, double bound) {
  const double z = (bound - value.mean) / value.deviation;
  return z > far_tail ? std::log(share_below(z)) : log_density(z) + std::log((1 - (1 / (z * z))) / -z);
}

Front::Front(std::vector<GoalPair> points, const GoalPair& worst) : worst_(worst) {
  std::ranges::sort(points, std::greater());
  for (const GoalPair& point : points) {
    if (point[0] > worst[0] && point[1] > (points_.empty() ? worst : points_.back())[1]) points_.push_back(point);
  }
}

double Front::log_expected_gain(const Normal& first, const Normal& second) const {
  // The area that is not yet dominated is a row of strips, from the highest values of the first goal down. All these
  // are logarithms.
  double gain = -INFINITY;
  double beyond_strip = -INFINITY;
  for (std::size_t strip = 0; strip <= points_.size(); ++strip) {
    const double beyond_point = log_expected_improvement(first, (strip < points_.size() ? points_[strip] : worst_)[0]);
    const double area = log_of_sum(std::max(beyond_point, beyond_strip), beyond_strip, -1) +
                        log_expected_improvement(second, (strip > 0 ? points_[strip - 1] : worst_)[1]);
    gain = log_of_sum(std::max(gain, area), std::min(gain, area), 1);
    beyond_strip = beyond_point;
  }
  return gain;
}

}  // namespace archcast::search
