#pragma once

#include "api/evaluation/evaluating.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct EvalOptions : api::EvaluationRequest {
  Path run;
  Path against;  ///< Another run to compare with. It may be empty.
};

/// The JSON has the layout of metrics.json, unless two runs are compared.
Outcome evaluate_run(const EvalOptions& options);

}  // namespace archcast::cli
