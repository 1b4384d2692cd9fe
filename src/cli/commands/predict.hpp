#pragma once

#include "api/prediction/predicting.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct PredictArguments : api::PredictOptions {
  Path run;
  Paths tables;
};

Outcome predict(const PredictArguments& options);

}  // namespace archcast::cli
