#pragma once

#include <algorithm>
#include <limits>
#include <vector>

namespace archcast::gp {

double normal_quantile(double share);

/// How errors are distributed, in predicted deviations: Student's t, with each side stretched so that the 90% interval
/// runs from `low` to `high`.
struct ErrorDistribution {
  static constexpr double normal = 1.6448536269514722;

  double low = -normal;
  double high = normal;
  double freedom = std::numeric_limits<double>::infinity();  ///< The degrees of freedom.

  double quantile(double share) const;
  double chance_below(double error) const;
};

inline ErrorDistribution wider_of(ErrorDistribution a, ErrorDistribution b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), std::min(a.freedom, b.freedom)};
}

/// Fits that distribution to the errors on held-out rows. There may be any number: with
/// few, the interval allows for how little they show.
ErrorDistribution calibrate(const std::vector<double>& residuals);

}  // namespace archcast::gp
