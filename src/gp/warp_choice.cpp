#include "gp/warp_choice.hpp"

#include <algorithm>
#include <cmath>

#include "gp/ridge.hpp"

namespace archcast::gp {

Warp choose_warp(const data::LabelSpec& label, const std::vector<double>& labels, const FeaturesAt& features,
                 bool try_skews) {
  if (label.transform != data::Transform::automatic) return Warp::fit(label, label.transform, labels);

  constexpr std::size_t most_rows = 2000;
  Indices rows;
  for (std::size_t row = 0; row < labels.size(); row += 1 + (labels.size() / most_rows)) rows.push_back(row);
  const std::vector<double> values = as_values(as_vector(labels)(rows));
  const RidgeDesign design(features(rows));
  const auto log_likelihood = [&](const Warp& warp) {
    double sum = -0.5 * values.size() * std::log(design.fit(warp.to_learned_scale(values)).error);
    for (const double value : values) sum += warp.log_derivative(value);
    return sum / values.size();
  };

  Warp smooth = Warp::fit(label, data::Transform::linear, labels);
  if (!label.is_percent() && std::ranges::min(labels) > 0) {
    const Warp logarithm = Warp::fit(label, data::Transform::log, labels);
    if (log_likelihood(logarithm) > log_likelihood(smooth) + 0.05) smooth = logarithm;
  }
  for (const double skew : !try_skews || smooth.logarithm ? std::vector<double>() : std::vector{0.25, 0.5}) {
    const auto skewed = Warp::skewed(label, skew, labels);
    if (skewed && log_likelihood(*skewed) > log_likelihood(smooth) + 0.05) smooth = *skewed;
  }
  const Warp rank = Warp::fit(label, data::Transform::rank, labels);
  // Ranks cannot extrapolate past the best label, so a small gain is not worth it.
  const double margin = 0.3 + (2.0 * (rank.knots.size() + 1) / values.size());
  return log_likelihood(rank) > log_likelihood(smooth) + margin ? rank : smooth;
}

}  // namespace archcast::gp
