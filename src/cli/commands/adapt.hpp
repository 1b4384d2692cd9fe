#pragma once

#include "cli/commands/predict.hpp"
#include "cli/commands/run_arguments.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "io/read_options.hpp"

namespace archcast::cli {

struct AdaptArguments {
  Path run;
  Path table;
  Path out;
  ContextChoice context;  ///< Names for the new hardware and task.
  bool update = false;
  io::ReadOptions read;
  Runner runner = console_runner();
  std::uint64_t seed = 0;
};

/// Writes a new run that also knows each hardware or task in the table.
Outcome adapt_run(const AdaptArguments& options);

struct SuggestOptions {
  Path run;
  int count = 0;
  Path out;
  Path measured;
  Path candidates;
  std::string input_shapes;
  std::string label;
  bool explore = false;   ///< Picks may lie outside what the run has seen.
  ContextChoice context;  ///< The run's rows of this hardware or task count as measured.
  Runner runner = console_runner();
  std::uint64_t seed = 0;
};

/// Writes the architectures whose measurement would most reduce an adaptation's uncertainty, the best first.
Outcome suggest_rows(const SuggestOptions& options);

}  // namespace archcast::cli
