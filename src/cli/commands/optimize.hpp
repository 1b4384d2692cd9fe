#pragma once

#include "api/study/optimization.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct OptimizeArguments : api::OptimizeRequest {
  Paths runs;
  int count = 5;  ///< How many winners to list. A front is listed whole.
};

/// Runs trials into a folder, and then writes its winners, its report and a model of all that was measured.
Outcome optimize(const OptimizeArguments& options);

}  // namespace archcast::cli
