#pragma once

#include <mutex>

#include "api/search/goals.hpp"
#include "search/optimizer.hpp"

namespace archcast::api {

/// search::Optimizer, with tables in and out. Threads may share it, and their calls take turns.
class TableOptimizer {
 public:
  /// `start` may be empty if `space` is not blank.
  TableOptimizer(const Runs& start, const std::string& space, const AimArguments& aim, bool noisy,
                 const Runner& runner);

  const space::Space& space() const { return optimizer_->space(); }

  /// Rows with no labels yet. There are fewer if the space runs out.
  data::Frame ask(int count, const Runner& runner);
  /// All rows are checked before any is told. In a table with no column of states, one with a blank label has failed.
  void tell(const io::Input& trials, const io::ReadOptions& read, const Runner& runner);
  /// The best that were tried and meet the limits, or with two goals those on the front. A measured label has its own
  /// name, and a predicted one ends in _pred.
  data::Frame best(std::size_t count, const Runner& runner);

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

  std::mutex mutex_;
  Relay relay_;
  std::vector<model::Predictor> predictors_;
  Json identity_;
  search::Aim aim_;
  std::optional<search::Optimizer> optimizer_;
};

}  // namespace archcast::api
