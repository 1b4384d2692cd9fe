#pragma once

#include "api/networks/runtimes.hpp"
#include "api/search/goals.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct OptimizeArguments {
  Paths runs;
  std::string space;
  api::AimArguments aim;
  std::string command;
  double timeout_s = 0;  ///< 0 for none.
  int workers = 1;
  api::RuntimeChoice runtime;  ///< It has a name if there is no command.
  int budget = 0;
  int count = 5;  ///< How many winners to list. A front is listed whole.
  bool noisy = false;
  Path table;  ///< Earlier trials.
  io::ReadOptions read;
  Path out;
  bool resume = false;
  Runner runner = console_runner();
};

/// Runs trials into a folder, and then writes its winners, its report and a model of all that was measured.
Outcome optimize(const OptimizeArguments& options);

}  // namespace archcast::cli
