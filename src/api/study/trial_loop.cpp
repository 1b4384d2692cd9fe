#include "api/study/trial_loop.hpp"

#include <algorithm>
#include <climits>
#include <condition_variable>
#include <mutex>

#include "api/study/outage.hpp"
#include "core/parallel.hpp"

namespace archcast::api {
namespace {

int highest_number(const TrialLog& log) { return log.trials().empty() ? 0 : log.trials().rbegin()->first; }

class TrialLoop {
 public:
  TrialLoop(Study& study, const TrialWork& work, int budget, const Runner& runner)
      : study_(study),
        work_(work),
        whole_steps_(std::max(study.aim().steps, 1)),
        budget_(budget),
        runner_(runner),
        progress_(runner, study.aim().steps > 0 ? "steps" : "trials", budget * whole_steps_),
        last_cleared_(highest_number(study.log())) {}

  void work_as(int worker) {
    try {
      while (const std::optional<BegunTrial> next = begin_trial()) carry_out(*next, worker);
    } catch (...) {
      stop();
      throw;
    }
  }

  void check_failures() const {
    const bool none_worked = std::ranges::all_of(
        study_.log().trials(), [](const auto& entry) { return entry.second.trial.state == data::TrialState::failed; });
    if (none_worked && failures_ > 0)
      fail("no trial has succeeded, and {} failed in a row. The last: {}", failures_, last_failure_);
    if (fails_at_every_end())
      fail("every trial that came to its last step has failed there. The last: {}", last_failure_);
    if (const std::size_t count = outage_length(); count > 0)
      fail("{} trials failed in a row. Once the cause is mended, go on with {}, and they will not count. The last: {}",
           count, option_name("resume"), last_failure_);
  }

  /// What is left of the budget if the running trials with lower numbers go on to their ends.
  long steps_left(int number = INT_MAX) const {
    return study_.with_log([&](const TrialLog& log) {
      const auto running = std::ranges::count_if(
          log.trials(), [&](const auto& entry) { return entry.first < number && entry.second.is_running(); });
      return ((budget_ - running) * whole_steps_) - log.steps_taken();
    });
  }

 private:
  struct BegunTrial {
    space::Architecture architecture;
    bool is_retry = false;  ///< It was asked for by name, so the budget does not hold it back.
  };

  void stop() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    trial_ended_.notify_all();
  }

  std::size_t outage_length() const {
    return study_.with_log([&](const TrialLog& log) { return trials_in_outage(log, last_cleared_).size(); });
  }

  /// Stopped trials would hide this from the rule for outages.
  bool fails_at_every_end() const {
    return study_.with_log([&](const TrialLog& log) {
      int at_the_end = 0;
      for (const auto& [number, logged] : log.trials()) {
        if (logged.trial.state == data::TrialState::complete) return false;
        const bool has_failed = logged.trial.state == data::TrialState::failed && number > last_cleared_;
        if (has_failed && !logged.trial.readings.empty() && logged.trial.readings.back().step == whole_steps_)
          ++at_the_end;
      }
      return at_the_end >= 2;
    });
  }

  std::optional<BegunTrial> begin_trial() {
    std::unique_lock lock(mutex_);
    // A trial that is still running may yet leave steps over. Failures are often quick, so it may also show that the
    // command works.
    const auto may_begin = [&] {
      return (steps_left() > 0 || study_.has_retries()) && outage_length() == 0 && !fails_at_every_end();
    };
    trial_ended_.wait(lock, [&] { return stopping_ || running_ == 0 || may_begin(); });
    if (stopping_ || runner_.cancelled() || !may_begin()) return std::nullopt;
    const bool is_retry = study_.has_retries();
    const search::Architectures asked = study_.ask(1, runner_);
    if (asked.empty()) return std::nullopt;
    ++running_;
    return BegunTrial{asked.front(), is_retry};
  }

  void carry_out(const BegunTrial& begun, int worker) {
    const space::Architecture& architecture = begun.architecture;
    const int number = study_.with_log([&](const TrialLog& log) { return log.find(architecture); });
    search::Trial trial{architecture};
    const auto report = [&](const search::Reading& reading) {
      const bool is_promising = study_.add_reading(architecture, reading);
      study_.refresh_folder(runner_);
      if (!is_promising || (!begun.is_retry && reading.step < whole_steps_ && reading.step >= steps_left(number)))
        trial.state = data::TrialState::stopped;
      return trial.state != data::TrialState::stopped;
    };
    std::string failure;
    try {
      trial.labels = work_(architecture, {number, worker, report});
    } catch (const UserError& error) {
      if (runner_.cancelled()) return stop();
      trial.state = data::TrialState::failed;
      failure = error.what();
    }
    study_.finish(trial, runner_);

    const std::scoped_lock lock(mutex_);
    if (trial.state == data::TrialState::failed) {
      runner_.warn("trial {} failed: {}", number, last_failure_ = failure);
      ++failures_;
    } else {
      if (outage_length() > 0) last_cleared_ = study_.with_log(highest_number);
      runner_.note("{}; {}", describe_trial(number), describe_best());
    }
    progress_.update(study_.with_log(std::mem_fn(&TrialLog::steps_taken)));
    --running_;
    trial_ended_.notify_all();
  }

  std::string describe_trial(int number) const {
    const LoggedTrial logged = study_.with_log([&](const TrialLog& log) { return log.trials().at(number); });
    Strings parts;
    for (const search::SurrogateModel& quantity : study_.optimizer().quantities()) {
      if (const auto found = logged.trial.labels.find(quantity.label().name); found != logged.trial.labels.end())
        parts.push_back(fmt::format("{} {:.6g}", found->first, found->second));
    }
    if (study_.aim().steps == 0) return fmt::format("trial {}: {}", number, join(parts, ", "));
    return fmt::format("trial {}, {} at step {}: {}", number, data::name_of(logged.trial.state),
                       logged.steps_taken(study_.aim().steps), join(parts, ", "));
  }

  std::string describe_best() const {
    const std::vector<search::TrialSummary> best = study_.best_so_far({}, runner_);
    if (best.empty()) return "none is within the limits yet";
    if (study_.aim().objectives.size() > 1) return fmt::format("{} on the front", best.size());
    const data::Estimate& value = best.front().values.front();
    const search::SurrogateModel& goal = study_.optimizer().quantities().front();
    return fmt::format("best {} so far {:.6g}{}", goal.label().name, value.value,
                       value.measured || goal.is_exact() ? "" : " (predicted)");
  }

  Study& study_;
  const TrialWork& work_;
  long whole_steps_;
  long budget_;
  const Runner& runner_;

  std::mutex mutex_;  ///< It guards all that follows.
  std::condition_variable trial_ended_;
  bool stopping_ = false;
  int running_ = 0;
  Progress progress_;
  /// Trials up to this number are no part of an outage: they are of an earlier run, or a slow trial has worked since.
  int last_cleared_;
  int failures_ = 0;
  std::string last_failure_;
};

}  // namespace

bool run_trials(Study& study, const TrialWork& work, int budget, int workers, const Runner& runner) {
  TrialLoop loop(study, work, budget, runner);
  parallel_for(workers, workers, [&](std::size_t worker) { loop.work_as(static_cast<int>(worker)); });
  runner.throw_if_cancelled();
  loop.check_failures();
  return loop.steps_left() <= 0;
}

}  // namespace archcast::api
