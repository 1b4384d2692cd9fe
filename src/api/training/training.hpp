#pragma once

#include "api/training/training_data.hpp"
#include "eval/evaluation.hpp"
#include "model/accidents.hpp"

namespace archcast::api {

struct TrainedModels {
  model::Predictor predictor;  ///< Its outputs have the verdicts of the held-out rows, if there are any.
  std::vector<eval::Evaluation> evaluations;
  std::vector<model::Accident> accidents;
};

/// Trains the predictor, the score model or both, as the run's config lists them.
TrainedModels train_and_judge(const PreparedRun& run, model::Journal& journal, const Runner& runner);

}  // namespace archcast::api
