#pragma once

// What the commands that take a run share.

#include <string>

#include "api/run/folder.hpp"
#include "api/run/run.hpp"
#include "core/error.hpp"

namespace archcast::cli {

/// Keeps an output from replacing the run's files or the table.
inline void check_not_input(const Path& out, const Path& run, const Path& table = {}) {
  Paths inputs{run, table};
  for (const char* name : {"run.json", "config.yaml", "split.csv", "checkpoint.pt", model::model_file_name,
                           "predictor.pt", "score.pt", "report.html", "metrics.json", api::score_split_name})
    inputs.push_back(run / name);
  check_output(out, inputs);
}

/// Throws a UserError if the run has none.
inline const model::ScoreModel& require_score_model(const model::Predictor& predictor, const Path& run) {
  if (!predictor.score_model)
    fail("{}: it has no score model, since its config's `models` does not list score", run.string());
  return *predictor.score_model;
}

}  // namespace archcast::cli
