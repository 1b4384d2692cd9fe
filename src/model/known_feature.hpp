#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "space/variable.hpp"

namespace archcast::model {

/// A column that is known for every candidate, such as a zero-cost score. Such scores have any scale and long tails, so
/// a predictor sees a value's rank among those that it learned from.
struct KnownFeature {
  std::string name;
  std::vector<double> knots;  ///< Evenly spaced quantiles of those values: two or more, in rising order.

  /// Throws a UserError if all values are equal.
  static KnownFeature fit(std::string name, const std::vector<double>& values);

  /// From 0 at the first knot to 1 at the last, and slowly further beyond those. Throws a UserError if the architecture
  /// does not have the feature.
  double scaled(const space::Architecture& architecture) const;

  /// Beyond the knots, it moves by so much times the asinh of the distance in widths of their whole range.
  static constexpr double tail_weight = 0.5;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownFeature, name, knots)

}  // namespace archcast::model
