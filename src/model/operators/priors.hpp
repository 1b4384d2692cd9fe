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
  bool of_sources =
      false;  ///< Otherwise the timings are likelier under what any device of their speed is expected to have.

  gp::RatePrior prior() const { return {deviations, &mean}; }
};

/// The start under which the samples are likeliest. `macs_per_ms` is their usual speed, or 0 for that of one core.
RateStart choose_start(const std::vector<gp::RateSample>& samples, double macs_per_ms,
                       const std::vector<const Output*>& sources, const Runner& runner);

}  // namespace archcast::model
