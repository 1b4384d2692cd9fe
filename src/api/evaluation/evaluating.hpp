#pragma once

#include "api/run/reading.hpp"
#include "eval/evaluation.hpp"

namespace archcast::api {

struct EvaluationRequest {
  io::Input table;  ///< Empty for the run's test split.
  io::ReadOptions read;
  ContextChoice context;
  Runner runner;
  std::uint64_t seed = 0;  ///< For the bootstrap.
  std::string space;       ///< That of the table's rows, if it is not the run's.
};

/// The rows of the request's table: architectures with their labels, or else measured layers.
data::Dataset read_rows_to_evaluate(const Run& run, const EvaluationRequest& options);

struct EvaluatedRun {
  std::vector<eval::Evaluation> evaluations;
  std::optional<data::Dataset> own_rows;  ///< Those of the run, with failed labels set aside as its training did.
};

/// Throws a UserError if no row can be judged.
EvaluatedRun evaluate(const Run& own, const EvaluationRequest& options);

/// A row for each label, context and predictor, which is the model or a baseline, and a column for each metric.
data::Frame table_of_scores(const std::vector<eval::Evaluation>& evaluations);

}  // namespace archcast::api
