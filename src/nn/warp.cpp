#include "nn/warp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace archcast {
namespace {

/// The knot at which the piece that holds x starts.
std::size_t piece_of(const std::vector<double>& knots, double x) {
  return std::upper_bound(knots.begin() + 1, knots.end() - 1, x) - knots.begin() - 1;
}

}  // namespace

Warp Warp::fit(const LabelSpec& label, Transform transform, std::vector<double> values) {
  Warp warp{.logarithm = transform == Transform::log};
  if (label.is_percent()) std::tie(warp.least, warp.most) = std::pair(0, 100);
  if (warp.logarithm) std::ranges::transform(values, values.begin(), [](double value) { return std::log(value); });
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());

  // A knot every eight labels or so: more would fit the gaps between them.
  const int pieces = transform == Transform::rank ? std::clamp(static_cast<int>(count / 8), 2, 24) : -1;
  for (int knot = 0; knot <= pieces; ++knot) {
    const double value = values[std::lround(1.0 * knot / pieces * (count - 1))];
    if (!warp.from.empty() && value == warp.from.back()) continue;
    const auto ties = std::ranges::equal_range(values, value);
    const double share = ((ties.begin() - values.begin()) + (ties.size() / 2.0)) / count;
    warp.from.push_back(value);
    warp.to.push_back((share - 0.5) * std::sqrt(12));
  }
  if (warp.from.size() >= 2) return warp;

  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  warp.from = {mean, mean + std::max(std::sqrt(variance), 1e-9 * (1 + std::abs(mean)))};
  warp.to = {0, 1};
  return warp;
}

double Warp::operator()(double value) const {
  const double x = logarithm ? std::log(value) : value;
  const std::size_t at = piece_of(from, x);
  return std::lerp(to[at], to[at + 1], (x - from[at]) / (from[at + 1] - from[at]));
}

double Warp::slope(double value) const {
  const std::size_t at = piece_of(from, logarithm ? std::log(value) : value);
  return (to[at + 1] - to[at]) / (from[at + 1] - from[at]) / (logarithm ? value : 1);
}

}  // namespace archcast
