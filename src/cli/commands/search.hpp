#pragma once

#include "api/runtimes.hpp"
#include "cli/commands/aim.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "search/search.hpp"

namespace archcast::cli {

struct SearchArguments {
  Paths runs;  ///< Run folders, model files, exports, or folders of exports.
  AimArguments aim;
  search::SearchOptions search;  ///< All but its aim.
  api::RuntimeChoice runtime;    ///< If it has a name or a command, the results are timed there.
  Path out;
  Runner runner = console_runner();
};

/// Writes the best architectures first, and a page with a plot of the front beside them.
Outcome search_runs(const SearchArguments& options);

}  // namespace archcast::cli
