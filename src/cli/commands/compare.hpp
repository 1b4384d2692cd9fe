#pragma once

#include "cli/outcome.hpp"
#include "io/read_options.hpp"
#include "io/sources.hpp"

namespace archcast::cli {

struct CompareOptions {
  Paths sources;
  std::string baseline;  ///< A backend, a hardware, or "hardware/backend".
  Path out;
  io::ReadOptions read;
};

/// Writes each backend's or hardware's speed-up over the baseline for every layer, with a chart beside it as SVG and
/// HTML.
Outcome compare(const CompareOptions& options);

}  // namespace archcast::cli
