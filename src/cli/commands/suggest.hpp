#pragma once

#include "api/study/suggesting.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct SuggestArguments : api::SuggestOptions {
  Path run;
  Path out;
};

Outcome suggest_rows(const SuggestArguments& options);

}  // namespace archcast::cli
