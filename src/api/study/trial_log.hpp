#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/files.hpp"
#include "core/runner.hpp"
#include "data/frame.hpp"
#include "search/trial.hpp"
#include "space/space.hpp"

namespace archcast::api {

struct LoggedTrial {
  search::Trial trial;
  double seconds = unmeasured;
  int best_step = 0;
  Stopwatch clock;  ///< Since it began.
  /// A report has ended it, and it has not been told since. A loop may well do that too.
  bool awaits_telling = false;

  bool is_running() const { return trial.state == data::TrialState::unfinished; }
  /// What it takes from a budget in which a whole trial has so many steps.
  int steps_taken(int whole) const;
};

/// As trials.csv and curves.csv hold them. docs/formats.md has their columns.
struct TrialTables {
  data::Frame trials;
  data::Frame curves;  ///< It may be empty.
};

/// A study's own trials, by their numbers, which start at 1.
class TrialLog {
 public:
  /// `steps` are those of a whole trial, or 0.
  TrialLog(space::SpacePtr space, int steps) : space_(std::move(space)), steps_(steps) {}

  /// Takes up the trials of these tables. Those that are cancelled or lie beyond the space are set aside: they are
  /// written again, and have no other effect than on the budget. Returns how many lie beyond it.
  std::size_t read(const TrialTables& tables);
  /// Of all trials, those that are running or set aside too. Their rows get the context's task and hardware. The paths
  /// of files start from `out`.
  TrialTables tables(const data::Context& context, const Path& out) const;
  /// Of the trials to learn from: the finished ones, after some `earlier` trials, which have no numbers. Among the
  /// curves, those have negative ones, and a trial that reported no step has one row.
  TrialTables with_earlier(const std::vector<search::Trial>& earlier, const data::Context& context,
                           const Path& out) const;

  const std::map<int, LoggedTrial>& trials() const { return trials_; }
  LoggedTrial& at(int number) { return trials_.at(number); }
  /// The number of the architecture's latest trial, or 0.
  int find(const space::Architecture& architecture) const;
  /// Adds a running trial, with the lowest number that is free.
  int begin(const space::Architecture& architecture);
  /// Sets these trials aside, as if they had never run.
  void cancel(const std::vector<int>& numbers, const data::Context& context, const Path& out);

  /// The highest number of a cancelled trial, or 0.
  int last_cancelled() const { return last_cancelled_; }
  std::size_t count_set_aside() const { return aside_.trials.rows(); }
  /// What the trials that have ended took from the budget. Without steps, each takes one.
  long steps_taken() const;

 private:
  using Rows = std::vector<std::pair<int, const LoggedTrial*>>;

  TrialTables tables_of(const Rows& rows, const data::Context& context, const Path& out) const;
  void read_curves(const data::Frame& curves);

  space::SpacePtr space_;
  int steps_;
  std::map<int, LoggedTrial> trials_;
  std::map<space::Architecture, int> latest_;
  TrialTables aside_;
  std::set<int> numbers_aside_;
  long steps_aside_ = 0;
  int last_cancelled_ = 0;
  int lowest_free_ = 1;
};

}  // namespace archcast::api
