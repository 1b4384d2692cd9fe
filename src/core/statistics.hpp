#pragma once

#include <limits>
#include <span>
#include <vector>

namespace archcast::inline core {

/// Stands for a number that was not measured, or is not defined.
inline constexpr double unmeasured = std::numeric_limits<double>::quiet_NaN();

using Values = std::span<const double>;
/// Positions of rows.
using Indices = std::vector<std::size_t>;

/// 0, 1, … up to `count`, which is not among them.
Indices first_indices(std::size_t count);

/// Interpolates between neighbouring values, as NumPy does. NaN if there are no values.
double quantile(std::vector<double> values, double share);
double mean(Values values);
/// NaN when either side is constant.
double pearson(Values a, Values b);

}  // namespace archcast::inline core
