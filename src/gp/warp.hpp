#pragma once

#include <vector>

#include "core/statistics.hpp"
#include "data/label_spec.hpp"

namespace archcast::gp {

/// A rising map between a label and the scale on which it is learned, where it has about zero mean and unit deviation.
/// It is linear between its knots, and beyond the outer ones.
struct Warp {
  /// Stands for no bound. Exports hold predictions in float32.
  static constexpr double unbounded = 1e38;

  std::vector<double> knots{0, 1};   ///< On the learned scale, in strictly rising order.
  std::vector<double> values{0, 1};  ///< The label at each knot, or its logarithm. Neighbours may be equal.
  bool logarithm = false;
  /// The label is held between these.
  double least = -unbounded;
  double most = unbounded;

  /// The warp through these points, with the label's bounds. For a label that is learned in logarithms, so are
  /// `values`.
  static Warp through(const data::LabelSpec& label, std::vector<double> knots, std::vector<double> values);
  /// The straight warp that standardises these labels, or their logarithms.
  static Warp standardising(const data::LabelSpec& label, std::vector<double> labels);

  /// A label that several knots share gets the middle of those.
  double to_learned_scale(double label) const;
  std::vector<double> to_learned_scale(std::vector<double> labels) const;
  double to_label_units(double learned) const;
  /// What a step of 1 in the middle of the learned scale is in the label's units, or in their logarithm.
  double unit() const;
};

}  // namespace archcast::gp
