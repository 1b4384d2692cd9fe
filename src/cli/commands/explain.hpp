#pragma once

#include "api/explanation/explaining.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct ExplainArguments : api::ExplainRequest {
  Path run;
  Path out;  ///< Empty to write no page.
};

Outcome explain_run(const ExplainArguments& options);

}  // namespace archcast::cli
