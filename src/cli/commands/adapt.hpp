#pragma once

#include "api/training/adaptation.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct AdaptArguments : api::AdaptRequest {
  Path run;
  Path out;
};

/// Writes a new run that also knows each hardware or task in the table.
Outcome adapt_run(const AdaptArguments& options);

}  // namespace archcast::cli
