#pragma once

// What the commands that take a run share.

#include <string>

#include <deque>
#include "api/run/folder.hpp"
#include "api/run/run.hpp"
#include "core/error.hpp"
#include "io/settings.hpp"

namespace archcast::cli {

/// Keeps an output from replacing the table, the model of a run that is a file or a folder of exports, or the data
/// that the run learned from.
inline void check_not_input(const Path& out, const Path& run, const Path& table = {}) {
  check_output(out, {run, table, run / model::model_file_name, run / "predictor.pt", run / "score.pt"});
  if (!std::filesystem::exists(out) || !std::filesystem::is_regular_file(run / "config.yaml")) return;
  io::Settings config({run / "config.yaml"});
  for (const char* key : {"data.table", "data.layers", "data.networks"}) {
    Paths learned;
    config.read(key, learned);
    check_output(out, learned);
  }
}

/// The models of several runs.
class LoadedRuns {
 public:
  LoadedRuns(const Paths& paths, api::Run (*load)(const Path&, const Runner&), const Runner& runner) {
    for (const Path& path : paths) pointers_.push_back(&runs_.emplace_back(load(path, runner)));
  }
  const api::Runs& runs() const { return pointers_; }

 private:
  std::deque<api::Run> runs_;
  api::Runs pointers_;
};

/// Throws a UserError if the run has none.
inline const model::ScoreModel& require_score_model(const model::Predictor& predictor, const Path& run) {
  if (!predictor.score_model)
    fail("{}: it has no score model, since its config's `models` does not list score", run.string());
  return *predictor.score_model;
}

}  // namespace archcast::cli
