#pragma once

#include "jobs/predict.hpp"

namespace archcast {

struct AdaptOptions {
  Path run;
  Path table;
  Path out;
  ContextChoice context;  ///< Names for the new hardware and task.
  bool update = false;
  ReadOptions read;
  ComputeOptions compute;
  std::uint64_t seed = 0;
};

/// Writes a new run with a head for each hardware or task in the table. All other heads stay as they are.
Outcome adapt(const AdaptOptions& options);

struct SuggestOptions {
  Path run;
  int count = 0;
  Path out;
  Path measured;
  Path candidates;
  std::string label;
  ContextChoice context;  ///< The run's rows of this hardware or task count as measured.
  ComputeOptions compute;
  std::uint64_t seed = 0;
};

/// Writes the architectures whose measurement would most reduce an adapted head's uncertainty, the best first.
Outcome suggest(const SuggestOptions& options);

}  // namespace archcast
