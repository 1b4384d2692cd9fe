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
  std::optional<gp::RateModel> mean;  ///< Nothing if the timings are likelier with no source.
  std::vector<double> deviations;

  gp::RatePrior prior() const { return {deviations, mean ? &*mean : nullptr}; }
};

/// The start under which the samples are likeliest. Its mean is a blend of the sources.
RateStart choose_start(const std::vector<gp::RateSample>& samples, const std::vector<const Output*>& sources,
                       const Runner& runner);

}  // namespace archcast::model
