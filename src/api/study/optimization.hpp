#pragma once

#include "api/networks/runtimes.hpp"
#include "api/study/study.hpp"

namespace archcast::api {

struct OptimizeRequest : StudyOptions {
  std::string command;
  double timeout_s = 0;  ///< 0 for none.
  int workers = 1;
  RuntimeChoice runtime;  ///< It has a name if there is no command.
  int budget = 0;
  Path out;
  bool resume = false;
  bool retry = false;  ///< The folder's failed trials run again.
  Runner runner;
};

/// A study whose trials are carried out by a command or a runtime, and kept in a run folder.
class Optimization {
 public:
  /// Checks the request, claims the folder, and takes up the trials that it has. The runs must outlive it.
  Optimization(const Runs& start, OptimizeRequest request);

  /// Until the budget is spent, or the space has run out.
  void run_trials();

  /// Gives the folder a model of the measured labels in place of any that it had, so that other calls take it as a run.
  /// It is one of the runs after adapting if that has all those labels, and otherwise a fit to the trials. If the
  /// trials are too few for either, it warns and returns false.
  bool save_model();

  Study& study() { return study_; }

 private:
  Run fit_to_trials(const TrialTables& tables);

  Runs start_;
  OptimizeRequest request_;
  std::shared_ptr<measure::Runtime> runtime_;  ///< Null if there is a command.
  Study study_;
};

}  // namespace archcast::api
