#pragma once

#include <limits>
#include <vector>

#include "data/label_spec.hpp"

namespace archcast {

/// A rising map from a label to the scale on which it is learned, where it has about zero mean and unit deviation.
/// It is linear between knots and beyond them, in the label or its logarithm.
struct Warp {
  bool logarithm = false;
  std::vector<double> from;
  std::vector<double> to;
  double least = -std::numeric_limits<double>::max();  ///< The label's limits, which predictions keep to.
  double most = std::numeric_limits<double>::max();

  /// `transform` is linear, log or rank. `values` are training labels.
  static Warp fit(const LabelSpec& label, Transform transform, std::vector<double> values);

  double operator()(double value) const;
  double slope(double value) const;
};

}  // namespace archcast
