#pragma once

#include "api/run/folder.hpp"
#include "api/study/trial_log.hpp"
#include "cli/commands/optimize.hpp"
#include "search/optimizer.hpp"

namespace archcast::cli {

/// Gives the folder a model of the measured labels, so that other commands take it as a run. It is one of the runs
/// after `adapt` if that has all those labels, and otherwise what `train` makes of the trials. If the trials are too
/// few for either, it says so and returns false.
bool save_model_of_trials(const api::RunFolder& folder, const api::TrialLog& log,
                          const std::vector<search::Trial>& earlier, const search::Optimizer& optimizer,
                          const std::vector<model::Predictor>& predictors, const OptimizeArguments& options);

}  // namespace archcast::cli
