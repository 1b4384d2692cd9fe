#pragma once

#include "cli/commands/aim.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct SuggestOptions {
  Path run;
  int count = 0;
  Path out;
  Path measured;
  std::string input_shapes;
  std::string label;
  AimArguments aim;  ///< The run's rows of its hardware or task count as measured.
  bool noisy = false;
  Runner runner = console_runner();
};

/// Writes the architectures that are most worth measuring, the best first: for the goal if there is one, and otherwise
/// to reduce an adaptation's uncertainty.
Outcome suggest_rows(const SuggestOptions& options);

}  // namespace archcast::cli
