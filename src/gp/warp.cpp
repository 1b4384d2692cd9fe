#include "gp/warp.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/statistics.hpp"

namespace archcast::gp {
namespace {

struct Piece {
  double intercept, slope;
};

/// The straight piece of the inverse warp that reaches `x`, which is a label or its logarithm.
Piece piece_at(const Warp& warp, double x) {
  Piece piece{warp.offset, warp.slope};
  for (std::size_t knot = 1; knot < warp.knots.size() && x >= piece.intercept + (piece.slope * warp.knots[knot]);
       ++knot)
    piece = {piece.intercept - (warp.bends[knot] * warp.knots[knot]), piece.slope + warp.bends[knot]};
  return piece;
}

/// Maps each label to its rank, scaled to a deviation of 1. Nothing if the labels have too few distinct values.
std::optional<Warp> rank_warp(const data::LabelSpec& label, std::vector<double> values) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  // There is a knot every eight labels or so. More would fit the gaps between them.
  const int pieces = std::clamp(static_cast<int>(count / 8), 2, 24);
  std::vector<double> labels;
  std::vector<double> learned;
  for (int knot = 0; knot <= pieces; ++knot) {
    const double value = values[std::lround(1.0 * knot / pieces * (count - 1))];
    if (!labels.empty() && value == labels.back()) continue;
    const auto ties = std::ranges::equal_range(values, value);
    const double share_below = ((ties.begin() - values.begin()) + (ties.size() / 2.0)) / count;
    labels.push_back(value);
    learned.push_back((share_below - 0.5) * std::sqrt(12));
  }
  if (labels.size() < 2) return std::nullopt;
  return Warp::through(label, labels, learned);
}

}  // namespace

Warp Warp::through(const data::LabelSpec& label, const std::vector<double>& labels,
                   const std::vector<double>& learned) {
  const auto slope_after = [&](std::size_t knot) {
    return (labels[knot + 1] - labels[knot]) / (learned[knot + 1] - learned[knot]);
  };
  Warp warp{.offset = labels[0] - (slope_after(0) * learned[0]),
            .slope = slope_after(0),
            .knots = {learned.begin(), learned.end() - 1}};
  warp.least = std::max(warp.least, label.least());
  warp.most = std::min(warp.most, label.most());
  for (std::size_t knot = 1; knot < warp.knots.size(); ++knot)
    warp.bends.push_back(slope_after(knot) - slope_after(knot - 1));
  return warp;
}

Warp Warp::fit(const data::LabelSpec& label, data::Transform transform, std::vector<double> values) {
  const double smallest = std::ranges::min(values);
  const auto kept_positive = [&](Warp warp) {
    if (smallest > 0 && !label.is_percent() && !warp.logarithm) warp.least = smallest / 10;
    return warp;
  };
  if (transform == data::Transform::rank) {
    if (const auto ranks = rank_warp(label, values)) return kept_positive(*ranks);
  }
  if (transform == data::Transform::log)
    std::ranges::transform(values, values.begin(), [](double value) { return std::log(value); });

  const double centre = mean(values);
  double variance = 0;
  for (const double value : values) variance += (value - centre) * (value - centre) / values.size();
  Warp warp = through(label, {centre, centre + std::max(std::sqrt(variance), 1e-9 * (1 + std::abs(centre)))}, {0, 1});
  warp.logarithm = transform == data::Transform::log;
  return kept_positive(warp);
}

std::optional<Warp> Warp::skewed(const data::LabelSpec& label, double skew, const std::vector<double>& values) {
  const double median = quantile(values, 0.5);
  const double spread = quantile(values, 0.75) - quantile(values, 0.25);
  if (spread <= 0) return std::nullopt;
  const double rate = label.better == data::Better::higher ? skew : -skew;
  // The knots run from where the curve has flattened out to a little past the best of the usual labels.
  std::vector<double> labels;
  std::vector<double> curve;
  for (const double exponent : {-5.0, -4.0, -3.0, -2.25, -1.5, -1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 0.75}) {
    labels.push_back(median + (exponent / rate * spread));
    curve.push_back(std::exp(exponent) / rate);
  }
  if (rate < 0) {
    std::ranges::reverse(labels);
    std::ranges::reverse(curve);
  }
  const Warp standard = fit({}, data::Transform::linear, through(label, labels, curve).to_learned_scale(values));
  Warp warp = through(label, labels, standard.to_learned_scale(curve));
  if (const double smallest = std::ranges::min(values); smallest > 0 && !label.is_percent()) warp.least = smallest / 10;
  return warp;
}

double Warp::to_learned_scale(double label) const {
  const double x = logarithm ? std::log(label) : label;
  const Piece piece = piece_at(*this, x);
  return (x - piece.intercept) / piece.slope;
}

std::vector<double> Warp::to_learned_scale(std::vector<double> labels) const {
  for (double& label : labels) label = to_learned_scale(label);
  return labels;
}

double Warp::to_label_units(double learned) const {
  double x = offset + (slope * learned);
  for (std::size_t knot = 1; knot < knots.size() && learned > knots[knot]; ++knot)
    x += bends[knot] * (learned - knots[knot]);
  return std::min(std::max(logarithm ? std::exp(std::clamp(x, -80.0, 80.0)) : x, least), most);
}

double Warp::log_derivative(double label) const {
  const double x = logarithm ? std::log(label) : label;
  return -std::log(piece_at(*this, x).slope) - (logarithm ? x : 0);
}

}  // namespace archcast::gp
