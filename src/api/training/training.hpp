#pragma once

#include "api/run/run.hpp"
#include "api/training/training_data.hpp"
#include "eval/evaluation.hpp"
#include "model/accidents.hpp"

namespace archcast::api {

struct TrainedModels {
  Run run;  ///< Its predictor's outputs have the verdicts of the held-out rows, if there are any.
  std::vector<eval::Evaluation> evaluations;
  std::vector<model::Accident> accidents;
};

/// Trains the predictor, the score model or both, as the run's config lists them.
TrainedModels train_and_judge(const PreparedRun& run, model::Journal& journal, const Runner& runner);

struct FitRequest {
  io::Input table;  ///< It takes the place of data.table.
  /// With no file, no row is held out, and the space and the labels are guessed from the table unless they are given.
  io::ConfigSources config;
  std::string space;  ///< As parse_space() takes it. It may be blank.
  Strings variables;  ///< Columns that the guess is to take for variables.
  Runner runner;
};

/// Trains a run in memory, and warns of its verdicts.
Run fit(const FitRequest& request);

}  // namespace archcast::api
