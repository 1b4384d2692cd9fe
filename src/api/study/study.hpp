#pragma once

#include <mutex>
#include <optional>
#include "api/search/goals.hpp"
#include "api/study/study_folder.hpp"
#include "api/study/trial_log.hpp"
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
  int steps = 0;                       ///< Those of a whole trial, if trials report as they go.
};

/// An optimiser, with the runs that it starts from and the log of its trials. Threads may share it. A trial goes by its
/// architecture, since no two of one are asked for at a time.
class Study {
 public:
  /// `start` may be empty if the options name a space.
  Study(const Runs& start, const StudyOptions& options, const Runner& runner);

  /// Claims the folder, takes up the trials that it has, and from then on keeps it current. `runtime` names what
  /// measures them, if archcast does.
  void keep_in(const Path& out, bool resume, const std::string& runtime, const Runner& runner);
  /// Lets go of the folder. Trials can then be neither asked for nor told.
  void close();
  /// Takes up what tables() gave. The study must have no trials of its own yet.
  void take_up(const TrialTables& tables, const Runner& runner);
  TrialTables tables() const;

  /// The next trials, which are running from now on. There are fewer if the space runs out.
  search::Architectures ask(int count, const Runner& runner);
  /// Says whether a running trial promises enough to go on. Throws a UserError if the step goes back or too far.
  bool add_reading(const space::Architecture& architecture, search::Reading reading);
  /// Has the folder show the running trials, if that is due and the optimiser is idle.
  void refresh_folder(const Runner& runner);
  /// Ends the architecture's running trial, if it has one, and otherwise adds this one. It has the labels of its best
  /// reading, where it gives none itself.
  void finish(const search::Trial& trial, const Runner& runner) { end_trial(trial, Ending::of_work, runner); }
  /// Cancels the failed trials with these numbers, so that they are neither learned from nor counted.
  void cancel(const std::vector<int>& numbers);
  /// Cancels all failed trials, and asks for them again before any other.
  void retry();
  bool has_retries() const;

  /// All rows are checked before any is told. In a table with no column of states, one with a blank label has failed.
  void tell(const io::Input& trials, const io::ReadOptions& read, const Runner& runner);
  /// Takes one row with a step, and says whether its trial is to go on. Otherwise that has ended.
  bool report(const io::Input& row, const Runner& runner);
  /// The best that were tried and meet the limits, or with several goals those on the front. With no `count`, that is
  /// one trial, or the whole front.
  std::vector<search::TrialSummary> best_so_far(std::optional<std::size_t> count, const Runner& runner);
  /// The same, with a warning if there are none.
  std::vector<search::TrialSummary> best(std::optional<std::size_t> count, const Runner& runner);

  /// A measured label has its own name, and a predicted one the columns that a search gives it. The paths of files
  /// start from `out`.
  data::Frame table_of(const std::vector<search::TrialSummary>& trials, const Path& out = {}) const;
  /// Says what speaks against the predictions that stand in for measurements.
  void warn_of_predictions(const Runner& runner) const;

  /// Calls `read` with the log, which does not change meanwhile.
  template <typename Read>
  auto with_log(const Read& read) const {
    const std::scoped_lock lock(log_mutex_);
    return read(log_);
  }

  const space::SpacePtr& space() const { return predictors_.front().space; }
  const search::Aim& aim() const { return aim_; }
  const std::vector<search::Trial>& earlier_trials() const { return earlier_; }
  // For a caller that has the study to itself.
  const TrialLog& log() const { return log_; }
  const StudyFolder& folder() const { return folder_.value(); }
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

  enum class Ending : std::uint8_t { of_work, by_report, told };

  void end_trial(const search::Trial& trial, Ending ending, const Runner& runner);

  // These need the log's lock.
  void check_open() const;
  /// The earlier trials, and then its own.
  std::vector<const search::Trial*> all_trials() const;
  LoggedTrial* running_trial(const space::Architecture& architecture);
  /// Null unless the architecture's latest trial awaits telling.
  LoggedTrial* reported_trial(const space::Architecture& architecture);
  /// The labels that the trial would have if it ended now.
  search::Labels labels_so_far(const search::Trial& trial);
  /// The log's part of finish(). It returns the trial as the optimiser is to be told it.
  search::Trial log_trial(const search::Trial& trial, Ending ending);
  void save() const;

  // These need both locks.
  search::Labels predicted_labels(const space::Architecture& architecture) const;
  /// Gives the optimiser the forecast ends of the curves.
  void expect_ends();
  void take_told(const search::Trial& trial);
  void write_page();

  /// It is taken first. Readings and results reach the log without it, since the optimiser may be busy choosing.
  mutable std::mutex optimizer_mutex_;
  Relay relay_;
  std::vector<model::Predictor> predictors_;
  Json identity_;
  search::Aim aim_;  ///< It names labels as the trials do.
  Path earlier_name_;
  std::vector<search::Trial> earlier_;
  std::optional<search::Optimizer> optimizer_;
  search::Architectures to_retry_;

  mutable std::mutex log_mutex_;  ///< It guards all that follows.
  TrialLog log_;
  std::optional<StudyFolder> folder_;
  bool is_closed_ = false;
};

}  // namespace archcast::api
