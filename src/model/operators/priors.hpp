// Where the rates of new hardware start from, given those of known hardware.
#pragma once

#include <optional>
#include <vector>

#include "gp/rate_fitting.hpp"
#include "model/output.hpp"

namespace archcast::model {

/// The mean of the sources' log rates.
gp::RateModel average_rates(const std::vector<const Output*>& sources);

/// The rates to expect, and how far from them each group of weights may lie.
struct RateStart {
  gp::RateModel mean;
  std::vector<double> deviations;
  /// The sources' share in the mean. The rest is what any device of that speed is expected to have.
  double share_of_sources = 0;

  gp::RatePrior prior() const { return {deviations, &mean}; }
};

/// The mean of several starts, from one that ignores the sources to one that follows them closely, each weighted by how
/// likely it makes the samples. `macs_per_ms` is their usual speed, or 0 for that of one core.
RateStart weigh_starts(const std::vector<gp::RateSample>& samples, double macs_per_ms,
                       const std::vector<const Output*>& sources, const Runner& runner);

}  // namespace archcast::model
