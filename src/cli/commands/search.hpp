#pragma once

#include "api/search/searching.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct SearchArguments : api::SearchRequest {
  Paths runs;  ///< Run folders, model files, exports, or folders of exports.
};

/// Writes the best architectures first, and a page with a plot of the front beside them.
Outcome search_runs(const SearchArguments& options);

}  // namespace archcast::cli
