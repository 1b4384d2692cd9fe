#include "search/acquisition.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace archcast::search {
namespace {

double normal_density(double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); }
double normal_share_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

}  // namespace

double expected_improvement(const Normal& value, double best) {
  const double z = (value.mean - best) / value.deviation;
  return value.deviation * std::max(0.0, normal_density(z) + (z * normal_share_below(z)));
}

double log_chance_below(const Normal& value, double bound) {
  // Beyond this, the chance itself would soon round to zero.
  constexpr double far = -30;
  const double z = (bound - value.mean) / value.deviation;
  return std::log(normal_share_below(std::max(z, far))) - std::log1p(std::max(0.0, far - z));
}

Front::Front(std::vector<GoalPair> points, const GoalPair& worst) : worst_(worst) {
  std::ranges::sort(points, std::greater());
  for (const GoalPair& point : points) {
    if (point[0] > worst[0] && point[1] > (points_.empty() ? worst : points_.back())[1]) points_.push_back(point);
  }
}

double Front::expected_gain(const Normal& first, const Normal& second) const {
  // The area that is not yet dominated is a row of strips, from the highest values of the first goal down.
  double gain = 0;
  double beyond_strip = 0;
  double floor = worst_[1];
  for (const GoalPair& point : points_) {
    const double beyond_point = expected_improvement(first, point[0]);
    gain += (beyond_point - beyond_strip) * expected_improvement(second, floor);
    beyond_strip = beyond_point;
    floor = point[1];
  }
  return gain + ((expected_improvement(first, worst_[0]) - beyond_strip) * expected_improvement(second, floor));
}

}  // namespace archcast::search
