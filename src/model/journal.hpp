#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/runner.hpp"

namespace archcast::model {

/// The state of training at one check.
struct LogEntry {
  int step = 0;
  double learning_rate = 0;
  double train_loss = 0;
  double valid_loss = 0;  ///< NaN with no validation rows.
};

// The stages of training, each of which has a checkpoint of its own.
inline constexpr const char* predictor_stage = "predictor";
inline constexpr const char* layers_stage = "layers";
inline constexpr const char* score_stage = "score";
inline constexpr const char* supernet_stage = "supernet";

/// Where training keeps what it needs to go on after a stop. This base class keeps nothing.
class Journal {
 public:
  virtual ~Journal() = default;

  /// Called once the data has been checked, and before any training.
  virtual void start() {}
  /// Called in its place on every rank but the first. It gets ready for signals, and claims no folder.
  virtual void start_as_secondary_rank() {}
  /// The stage resumes from this file if it exists. Empty for no checkpoints.
  virtual Path checkpoint(const std::string& /*stage*/) const { return {}; }
  /// Replaces the stage's log.
  virtual void write_log(const std::string& /*stage*/, const std::vector<LogEntry>& /*entries*/) {}
};

/// Everything besides its data and options that a network needs to be trained.
struct TrainingRun {
  const Runner& runner;
  Journal& journal;
  std::uint64_t seed = 0;
};

}  // namespace archcast::model
