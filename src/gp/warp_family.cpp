#include "gp/warp_family.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gp/calibration.hpp"

namespace archcast::gp {
namespace {

/// The prior deviation of each shape's log weight. It lets any one shape outweigh all the others.
constexpr double weight_deviation = 2;

/// The labels at evenly spaced normal scores, from the least to the greatest. A label that many rows share has a knot
/// at each end of their ranks.
Warp normal_scores(const data::LabelSpec& label, const std::vector<double>& sorted) {
  const auto score = [&](std::size_t rank) { return normal_quantile((rank + 0.5) / sorted.size()); };
  constexpr double least_step = 0.1;  // Finer knots would only make the model larger.
  std::vector<double> scores;
  std::vector<double> labels;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::upper_bound(first, sorted.end(), *first);
    const double low = score(first - sorted.begin());
    const double high = score(end - sorted.begin() - 1);
    if (scores.empty() || end == sorted.end() || high - scores.back() >= least_step) {
      scores.push_back(low);
      if (high > low) scores.push_back(high);
      labels.resize(scores.size(), *first);
    }
    first = end;
  }
  return Warp::through(label, scores, labels);
}

/// The shapes at the knots of the normal scores, which come first. The ranks come second.
std::vector<Eigen::ArrayXd> shapes_of(const Warp& scores, data::Transform transform) {
  const Eigen::ArrayXd knots = as_vector(scores.knots);
  if (transform == data::Transform::rank) return {knots};
  const Eigen::ArrayXd labels = as_vector(scores.values);
  const double middle = quantile(scores.values, 0.5);
  // log(d + 0.2), where d is the distance from the end, in units of that from the end to the middle.
  const auto logarithm_from = [&](double end, double other_end) -> Eigen::ArrayXd {
    return (((labels - end) / ((middle == end ? other_end : middle) - end)) + 0.2).log();
  };
  const double least = scores.values.front();
  const double most = scores.values.back();
  const Eigen::ArrayXd ranks = (0.8 * knots).tanh();  // It is within 2% of the normal distribution function.
  return {knots, ranks, labels - middle, logarithm_from(least, most), -logarithm_from(most, least)};
}

/// Adds knots beyond one end. The warp starts there with this slope, and flattens as it nears the label's bound.
void extend(Warp& warp, double slope, bool upward) {
  // If many runs diverged, even the middle is steep, and the good end must keep to the scale of its own quarter.
  std::vector<double> distinct = warp.values;
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  if (upward) std::ranges::reverse(distinct);
  slope = std::min(slope, 30 * std::abs(distinct[1 + (distinct.size() - 2) / 4] - distinct[0]));

  const double sign = upward ? 1 : -1;
  const double knot = upward ? warp.knots.back() : warp.knots.front();
  const double value = upward ? warp.values.back() : warp.values.front();
  const double room = std::abs((upward ? warp.most : warp.least) - value);
  for (const double step : {1, 2, 4, 8, 64}) {
    const double rise = step * slope / (room > 0 ? 1 + (step * slope / room) : 1);
    const double last = upward ? warp.values.back() : warp.values.front();
    const double next = sign * std::max(sign * (value + (sign * rise)), sign * std::nextafter(last, sign * INFINITY));
    warp.knots.insert(upward ? warp.knots.end() : warp.knots.begin(), knot + (sign * step));
    warp.values.insert(upward ? warp.values.end() : warp.values.begin(), next);
  }
}

}  // namespace

Matrix spacings(const Matrix& warped) {
  std::vector<Eigen::Index> order(warped.rows());
  std::iota(order.begin(), order.end(), 0);
  const auto score = [&](Eigen::Index row) { return warped(row, 0); };
  std::ranges::sort(order, {}, score);
  const Eigen::Index last = warped.rows() - 1;
  const Eigen::Index reach = std::lround(std::ceil(std::sqrt(warped.rows()) / 3));
  Matrix result(warped.rows(), warped.cols());
  for (Eigen::Index rank = 0; rank <= last; ++rank) {
    const auto ties = std::ranges::equal_range(order, score(order[rank]), {}, score);
    const Eigen::Index below = std::min(rank - reach, ties.begin() - order.begin() - 1);
    const Eigen::Index above = std::max(rank + reach, ties.end() - order.begin());
    result.row(rank) = warped.row(order[std::min(above, last)]) - warped.row(order[std::max<Eigen::Index>(below, 0)]);
  }
  return result;
}

WarpFamily::WarpFamily(Warp only, const std::vector<double>& labels)
    : outline_(std::move(only)), at_rows_(as_vector(outline_.to_learned_scale(labels))) {}

WarpFamily::WarpFamily(const data::LabelSpec& label, const std::vector<double>& labels, double centre)
    : centre_(centre) {
  std::vector<double> sorted = labels;
  std::ranges::sort(sorted);
  if (label.transform == data::Transform::linear || label.transform == data::Transform::log ||
      sorted.front() == sorted.back()) {
    Warp only = Warp::standardising(label, labels);
    for (double& knot : only.knots) knot += centre;
    *this = {only, labels};
    return;
  }
  outline_ = normal_scores(label, sorted);
  const std::vector<Eigen::ArrayXd> shapes = shapes_of(outline_, label.transform);
  at_knots_.resize(std::ssize(outline_.knots), std::ssize(shapes));
  at_rows_.resize(std::ssize(labels), std::ssize(shapes));
  for (Eigen::Index shape = 0; shape < at_knots_.cols(); ++shape) {
    const Vector at_rows = as_vector(Warp{as_values(shapes[shape]), outline_.values}.to_learned_scale(labels));
    const double deviation = std::sqrt(variance_of(at_rows));
    at_knots_.col(shape) = (shapes[shape] - at_rows.mean()) / deviation;
    at_rows_.col(shape) = (at_rows.array() - at_rows.mean()) / deviation;
  }
  spacings_ = spacings(at_rows_);
}

Warp WarpFamily::ranks(data::LabelSpec label, const std::vector<double>& labels) {
  label.transform = data::Transform::automatic;
  const WarpFamily family(label, labels);
  return family.warp(10 * Vector::Unit(family.size(), 1));
}

Vector WarpFamily::weights(const Vector& parameters) const {
  if (size() == 0) return Vector::Ones(1);
  const Vector raw = (weight_deviation * parameters).array().exp();
  return raw / std::sqrt(variance_of(at_rows_ * raw));
}

Vector WarpFamily::targets(const Vector& parameters) const {
  return (at_rows_ * weights(parameters)).array() + centre_;
}

Warp WarpFamily::warp(const Vector& parameters) const {
  Warp result = outline_;
  if (at_knots_.size() == 0) return result;
  result.knots = as_values(at_knots_ * weights(parameters));
  // Beyond the labels, a warp goes on as it does in their middle, and not as the last two happen to lie. Where most are
  // equal, it goes on as it does on the whole.
  const double overall = (result.values.back() - result.values.front()) / (result.knots.back() - result.knots.front());
  const double slope = result.unit() > 0 ? std::min(result.unit(), overall) : overall;
  extend(result, slope, true);
  extend(result, slope, false);
  for (double& knot : result.knots) knot += centre_;
  return result;
}

Loss WarpFamily::add_log_jacobian(const Vector& parameters, const Loss& loss, double rows) const {
  if (size() == 0) return {loss.value, {}};
  const Vector now = weights(parameters);
  const Eigen::ArrayXd rises = spacings_ * now;
  const double share = rows / at_rows_.rows();
  const Vector in_weights =
      (at_rows_.transpose() * loss.gradient) - (share * spacings_.transpose() * rises.inverse().matrix());
  // Raising one weight also lowers them all, by as much as keeps the targets' deviation at 1.
  const Vector covariances = at_rows_.transpose() * (at_rows_ * now) / at_rows_.rows();
  return {loss.value - (share * rises.log().sum()),
          weight_deviation * now.cwiseProduct(in_weights - (in_weights.dot(now) * covariances))};
}

}  // namespace archcast::gp
