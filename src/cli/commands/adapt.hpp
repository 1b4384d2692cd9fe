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
  std::string space;      ///< That of the table, if it is a sibling of the run's.
  bool update = false;
  io::ReadOptions read;
  Runner runner = console_runner();
  std::uint64_t seed = 0;
};

/// Writes a new run that also knows each hardware or task in the table.
Outcome adapt_run(const AdaptArguments& options);

}  // namespace archcast::cli
