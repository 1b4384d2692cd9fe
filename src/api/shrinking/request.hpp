#pragma once

#include <functional>

#include "api/networks/runtimes.hpp"
#include "io/read_options.hpp"
#include "search/aim.hpp"
#include "search/trial.hpp"

namespace archcast::api {

/// Gives labels of the user's own for an ONNX file.
using ScoreFile = std::function<search::Labels(const Path&)>;

struct ShrinkRequest {
  Path model;
  io::ModelInputs inputs;  ///< Its samples are needed.
  Path timed_samples;      ///< Others, whose typical call is timed. Empty for the same.
  Path out;
  bool resume = false;

  double speedup = 0;  ///< 0 for no such goal.
  std::vector<search::Bound> bounds;
  std::vector<search::Objective> objectives;  ///< At most one: the label that stands for quality.
  Strings only;                               ///< The kinds of variable to keep. Empty for all.
  int budget = 80;                            ///< How many subnets are scored.

  ScoreFile score;            ///< It may be null.
  std::string score_command;  ///< It takes that function's place. {} is the file, and its last line a JSON object.

  RuntimeChoice runtime;
  Path device;           ///< A run that predicts the latency of ONNX models. Empty to time them all.
  std::string hardware;  ///< The name to record, which is also one of that run's.
  std::uint64_t seed = 0;
  Runner runner;  ///< Its threads are those of the timed runtime. All else uses every core.

  bool has_own_labels() const { return score || !score_command.empty(); }
};

}  // namespace archcast::api
