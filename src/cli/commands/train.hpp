#pragma once

#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace archcast::cli {

struct TrainOptions {
  Path config;
  Strings overrides;  ///< KEY=VALUE
  Path out;           ///< Empty for a new folder in runs/.
  bool resume = false;
  Runner runner = console_runner();
};

/// Trains what the config lists, judges it on the held-out rows and exports it. All input is checked before anything is
/// written. The JSON is that of metrics.json, and "run".
Outcome train(const TrainOptions& options);

}  // namespace archcast::cli
