#pragma once

// The two ways to carry out a trial.

#include <functional>
#include <memory>

#include "measure/runtime.hpp"
#include "search/optimizer.hpp"

namespace archcast::api {

struct TrialPlace {
  int number = 0;  ///< From 1.
  int worker = 0;  ///< From 0. No two trials that run at once have the same.
  /// Takes each reading, and says whether to go on. It throws a UserError for one that fails the trial.
  std::function<bool(const search::Reading&)> report;
};

/// Measures an architecture. Throws a UserError if the trial fails. Several threads may call it at once.
using TrialWork = std::function<search::Labels(const space::Architecture&, const TrialPlace&)>;

/// Gives the shell command the architecture as JSON on its standard input, and reads labels from its last line of
/// output. Each trial's input and output are kept in `folder`. Those of the optimiser's quantities that no earlier
/// model predicts must be among the labels. With `steps`, its lines with a step are reported as they come, and
/// only the labels of a last line that has none are returned.
TrialWork command_work(const std::string& command, double timeout_s, int steps, const Path& folder,
                       const search::Optimizer& optimizer, const Runner& runner);

/// Times the architecture at a batch of 1. Only one thread may call it at a time.
TrialWork runtime_work(std::shared_ptr<measure::Runtime> runtime, space::SpacePtr space, const Runner& runner);

}  // namespace archcast::api
