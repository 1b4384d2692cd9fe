#pragma once

#include <cstdint>

#include "cli/commands/run_arguments.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "io/read_options.hpp"

namespace archcast::cli {

struct EvalOptions {
  Path run;
  Path table;  ///< Empty for the run's test split.
  io::ReadOptions read;
  ContextChoice context;
  Runner runner = console_runner();
  std::uint64_t seed = 0;  ///< For the bootstrap.
};

/// The JSON has the layout of metrics.json.
Outcome evaluate_run(const EvalOptions& options);

}  // namespace archcast::cli
