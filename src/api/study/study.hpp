#pragma once

#include <mutex>
#include <optional>
#include "api/search/goals.hpp"
#include "data/frame.hpp"
#include "search/optimizer.hpp"

namespace archcast::api {

struct StudyOptions {
  std::string space;  ///< Blank for that of the runs.
  AimArguments aim;
  bool noisy = false;
  io::Input earlier;  ///< A table of trials to start from. It may be empty.
  io::ReadOptions read;
  /// A label that trials will measure, though a run predicts it. Any label that a trial has counts too.
  std::string measured_label;
  bool measures_nothing_else = false;  ///< The other labels of `earlier` are then left out.
  bool continues_run = false;          ///< The first run's own rows of this task or hardware count as trials.
};

/// An optimiser, with the runs and the trials that it starts from. Threads may share it, and their calls take turns.
class Study {
 public:
  /// `start` may be empty if the options name a space.
  Study(const Runs& start, const StudyOptions& options, const Runner& runner);

  /// The next trials. There are fewer if the space runs out.
  search::Architectures ask(int count, const Runner& runner);
  /// All rows are checked before any is told. In a table with no column of states, one with a blank label has failed.
  void tell(const io::Input& trials, const io::ReadOptions& read, const Runner& runner);
  /// The best that were tried and meet the limits, or with several goals those on the front.
  std::vector<search::TrialSummary> best(std::size_t count, const Runner& runner);

  /// A measured label has its own name, and a predicted one the columns that a search gives it. The paths of files
  /// start from `out`.
  data::Frame table_of(const std::vector<search::TrialSummary>& trials, const Path& out = {}) const;
  /// Says what speaks against the predictions that stand in for measurements.
  void warn_of_predictions(const Runner& runner) const;

  const space::SpacePtr& space() const { return predictors_.front().space; }
  const search::Aim& aim() const { return aim_; }
  const std::vector<search::Trial>& earlier_trials() const { return earlier_; }
  /// For a caller that keeps to the runner of the constructor, and takes turns itself.
  search::Optimizer& optimizer() { return optimizer_.value(); }

 private:
  /// The optimiser keeps one runner for life. This passes its reports on to the runner of the current call.
  class Relay final : public Observer {
   public:
    void note(const std::string& message) override { current->note(message); }
    void warn(const std::string& message) override { current->warn(message); }
    void begin_stage() override { current->begin_stage(); }
    void report_progress(const std::string& title, std::size_t done, std::size_t total,
                         const std::string& status) override {
      current->report_progress(title, done, total, status);
    }
    void end_stage() override { current->end_stage(); }
    bool cancelled() override { return current->cancelled(); }

    void follow(const Runner& runner) { current = runner.observer != nullptr ? runner.observer : &silent; }

    Observer silent;
    Observer* current = &silent;  ///< It is valid only during a call, and each call sets it first.
  };

  mutable std::mutex mutex_;
  Relay relay_;
  std::vector<model::Predictor> predictors_;
  Json identity_;
  search::Aim aim_;
  std::vector<search::Trial> earlier_;
  std::optional<search::Optimizer> optimizer_;
};

}  // namespace archcast::api
