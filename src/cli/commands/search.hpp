#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/runtimes.hpp"
#include "cli/commands/run_arguments.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "search/search.hpp"

namespace archcast::cli {

struct SearchArguments {
  Paths runs;  ///< Run folders, model files, exports, or folders of exports.
  std::string maximize;
  std::string minimize;
  std::vector<double> resolutions;  ///< Empty for those that the runs learned from.
  Path candidates;                  ///< A table to pick from. Empty to search the space.
  ContextChoice context;
  search::SearchOptions search;  ///< All that the fields above do not give.
  api::RuntimeChoice runtime;    ///< If it has a name or a command, the results are timed there.
  Path out;
  Runner runner = console_runner();
};

/// Writes the best architectures first, and a page with a plot of the front beside them.
Outcome search_runs(const SearchArguments& options);

/// A number, which may end in k, M or G.
std::optional<double> parse_bound(std::string_view text);

}  // namespace archcast::cli
