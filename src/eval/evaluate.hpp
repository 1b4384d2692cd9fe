#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.hpp"
#include "eval/evaluation.hpp"
#include "model/predictor.hpp"

namespace archcast::eval {

/// Which of a dataset's rows to evaluate on.
enum class EvaluatedRows : std::uint8_t { test, all };

struct EvaluateOptions {
  EvaluatedRows rows = EvaluatedRows::all;
  /// The dataset that the predictor was fitted to. If it is given, baselines are fitted to the same rows.
  const data::Dataset* learned = nullptr;
  data::Context chosen;    ///< Every row is predicted for this task and hardware, as far as it names any.
  std::uint64_t seed = 0;  ///< For the bootstrap.
};

/// One entry for each label of the architectures, and for each label and level of the measured layers, as far as the
/// predictor has them.
std::vector<HeldOut> predict_held_out(const model::Predictor& predictor, const data::Dataset& dataset,
                                      const EvaluateOptions& options, const Runner& runner);

/// The same with their metrics.
std::vector<Evaluation> evaluate(const model::Predictor& predictor, const data::Dataset& dataset,
                                 const EvaluateOptions& options, const Runner& runner);

}  // namespace archcast::eval
