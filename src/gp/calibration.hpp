#pragma once

#include <algorithm>
#include <vector>

namespace archcast::gp {

/// The ends of the 90% interval, in deviations from the mean.
struct IntervalQuantiles {
  static constexpr double normal = 1.6448536269514722;

  double low = -normal;
  double high = normal;
};

inline IntervalQuantiles wider_of(IntervalQuantiles a, IntervalQuantiles b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

/// The conformal 5% and 95% points of held-out residuals, which are given in deviations. With few residuals they are
/// drawn toward the normal ones.
IntervalQuantiles calibrate(const std::vector<double>& residuals);

/// The same for leave-one-out residuals, which may be too few to have usable quantiles. Their size still tells whether
/// the deviations are too large or too small.
IntervalQuantiles calibrate_from_few(const std::vector<double>& residuals);

/// Widens the interval of a model that has learned from only so many rows. Its noise and hyperparameters are then
/// guesses themselves, which its deviations do not show.
IntervalQuantiles allow_for_few(IntervalQuantiles quantiles, std::size_t rows);

}  // namespace archcast::gp
