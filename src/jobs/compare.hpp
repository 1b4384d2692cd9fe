#pragma once

#include "io/sources.hpp"
#include "jobs/outcome.hpp"

namespace archcast {

struct CompareOptions {
  Paths sources;
  std::string baseline;  ///< A backend, a hardware, or "hardware/backend".
  Path out;
  ReadOptions read;
};

/// Writes each backend's or hardware's speed-up over the baseline for every layer, with a chart beside it as SVG and
/// HTML.
Outcome compare(const CompareOptions& options);

}  // namespace archcast
