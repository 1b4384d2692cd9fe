#pragma once

#include <vector>

#include "core/files.hpp"
#include "jobs/outcome.hpp"
#include "measure/timing.hpp"

/// The `measure` commands. Each adds to its output, and skips what that already has for the same hardware.
namespace archcast {

struct MeasureOptions {
  Path table;     ///< What to measure. Empty to sample the space.
  int count = 0;  ///< How many to sample.
  Path out;
  std::string space = "ofa-mbv3";
  std::vector<int> resolutions;  ///< For architectures that state none. Empty for the space's.
  std::string hardware;          ///< The name to record. Blank for one made of the processor, threads and batch.
  int batch = 1;
  TimingOptions timing;
  Path emit;  ///< For networks: a folder to write them into, instead of timing them.
};

Outcome measure_networks(const MeasureOptions& options);

/// The table's layers, `count` random ones of six workloads, or else the distinct layers of the space.
Outcome measure_layers(const MeasureOptions& options);

struct OpsOptions {
  Path out;       ///< Where to write the fixtures, if anywhere.
  Path check;     ///< Another runtime's outputs, to check instead of this device's.
  Path fixtures;  ///< For those, if they are not in the same file.
  ComputeOptions compute;
  std::uint64_t seed = 0;
};

/// Checks operators against plain loops in double precision. The outcome has failed if any differs.
Outcome measure_ops(const OpsOptions& options);

}  // namespace archcast
