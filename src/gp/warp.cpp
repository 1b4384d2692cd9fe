#include "gp/warp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gp/matrix.hpp"

namespace archcast::gp {
namespace {

/// The broken line through the points (xs, ys), at x. Its outer pieces go on without end.
double interpolate(const std::vector<double>& xs, const std::vector<double>& ys, double x) {
  const std::size_t above = std::upper_bound(xs.begin() + 1, xs.end() - 1, x) - xs.begin();
  return ys[above - 1] + ((ys[above] - ys[above - 1]) * ((x - xs[above - 1]) / (xs[above] - xs[above - 1])));
}

}  // namespace

Warp Warp::through(const data::LabelSpec& label, std::vector<double> knots, std::vector<double> values) {
  Warp warp{std::move(knots), std::move(values), label.transform == data::Transform::log};
  warp.least = std::max(warp.least, label.least);
  warp.most = std::min(warp.most, label.most);
  return warp;
}

Warp Warp::standardising(const data::LabelSpec& label, std::vector<double> labels) {
  if (label.transform == data::Transform::log)
    std::ranges::transform(labels, labels.begin(), [](double value) { return std::log(value); });
  const double centre = mean(labels);
  const auto [least, most] = std::ranges::minmax(labels);
  // Equal labels show no scale but their own size.
  const double deviation = least < most ? std::sqrt(variance_of(as_vector(labels))) : std::max(std::abs(centre), 1.0);
  return through(label, {0, 1}, {centre, centre + deviation});
}

double Warp::to_learned_scale(double label) const {
  const double value = logarithm ? std::log(std::max(label, std::numeric_limits<double>::min())) : label;
  const auto equal = std::ranges::equal_range(values, value);
  if (equal.empty()) return interpolate(values, knots, value);
  return std::midpoint(knots[equal.begin() - values.begin()], knots[equal.end() - values.begin() - 1]);
}

std::vector<double> Warp::to_learned_scale(std::vector<double> labels) const {
  for (double& label : labels) label = to_learned_scale(label);
  return labels;
}

double Warp::unit() const { return interpolate(knots, values, 0.5) - interpolate(knots, values, -0.5); }

double Warp::to_label_units(double learned) const {
  const double value = interpolate(knots, values, learned);
  constexpr double largest_exponent = 80;  // Its exponential still fits in float32.
  return std::clamp(logarithm ? std::exp(std::clamp(value, -largest_exponent, largest_exponent)) : value, least, most);
}

}  // namespace archcast::gp
