#pragma once

#include <optional>
#include <vector>

#include "data/label_spec.hpp"

namespace archcast::gp {

/// A rising map from a label to the scale on which it is learned, where it has about zero mean and unit deviation.
///
/// It is stored as its inverse. A value z on the learned scale stands for the label
///
///   offset + slope z + Σ bends[i] max(0, z - knots[i]),
///
/// or for the exponential of that if `logarithm`, held between `least` and `most`.
struct Warp {
  double offset = 0;
  double slope = 1;
  bool logarithm = false;
  double least = -1e38;
  double most = 1e38;
  std::vector<double> knots{0};  ///< In rising order. The first never bends.
  std::vector<double> bends{0};

  /// `transform` is linear, log or rank. `values` are training labels. If they are all positive, so are predictions.
  static Warp fit(const data::LabelSpec& label, data::Transform transform, std::vector<double> values);
  /// A warp that stretches the better labels and squeezes the worse, by exp(`skew` × the distance from the median, in
  /// interquartile ranges). Unlike ranks, it keeps the gaps among the best. Nothing if most labels are equal.
  static std::optional<Warp> skewed(const data::LabelSpec& label, double skew, const std::vector<double>& values);
  /// The warp that is linear between these pairs of label and learned value, and beyond them.
  static Warp through(const data::LabelSpec& label, const std::vector<double>& labels,
                      const std::vector<double>& learned);

  double to_learned_scale(double label) const;
  std::vector<double> to_learned_scale(std::vector<double> labels) const;
  double to_label_units(double learned) const;
  /// The log of the derivative of to_learned_scale(), by which likelihoods on different scales can be compared.
  double log_derivative(double label) const;

  data::Transform transform() const {
    return logarithm ? data::Transform::log : (knots.size() > 1 ? data::Transform::rank : data::Transform::linear);
  }
};

}  // namespace archcast::gp
