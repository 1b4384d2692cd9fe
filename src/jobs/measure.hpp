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
};

Outcome measure_networks(const MeasureOptions& options);

}  // namespace archcast
