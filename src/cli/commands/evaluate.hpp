#pragma once

#include "api/evaluating.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct EvalOptions : api::EvaluationRequest {
  Path run;
};

/// The JSON has the layout of metrics.json.
Outcome evaluate_run(const EvalOptions& options);

}  // namespace archcast::cli
