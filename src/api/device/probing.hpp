#pragma once

#include "api/device/probe_pool.hpp"
#include "measure/timing.hpp"

namespace archcast::api {

struct ProbingOptions {
  double seconds = 0;  ///< For everything, with the earlier tries in the `log` and the fit that follows.
  std::uint64_t seed = 0;
  Path log;  ///< It is saved as the work goes, and taken up again. Empty for none.
};

struct ProbingResult {
  DeviceProbes timed;
  std::map<std::string, std::string> refusals;  ///< For each kind of which no probe ran, why.
};

/// Times probes from the pool in rounds, and picks each round by what the earlier ones left unsure. Throws a UserError
/// if the runtime fails for good, and Interrupted if it is cancelled.
ProbingResult time_probes(ProbePool& pool, measure::Runtime& runtime, const ProbingOptions& options,
                          const Runner& runner);

}  // namespace archcast::api
