#include "api/study/trial_loop.hpp"

#include <algorithm>

#include <mutex>
#include <set>

#include <condition_variable>
#include "core/parallel.hpp"

namespace archcast::api {
namespace {

constexpr int most_failures_at_start = 5;

class TrialLoop {
 public:
  TrialLoop(search::Optimizer& optimizer, const TrialWork& work, TrialLog& log, int budget, const Runner& runner)
      : optimizer_(optimizer),
        work_(work),
        log_(log),
        budget_(budget),
        runner_(runner),
        progress_(runner, "trials", budget) {
    for (const auto& [number, logged] : log.trials()) {
      numbers_.insert(number);
      any_complete_ = any_complete_ || logged.trial.state == data::TrialState::complete;
    }
    finished_ = numbers_.size();
  }

  void work_as(int worker) {
    try {
      while (const auto next = begin_trial()) carry_out(next->second, {next->first, worker});
    } catch (...) {
      stop();
      throw;
    }
  }

  void check_some_completed() const {
    if (!any_complete_ && failures_ > 0)
      fail("no trial has succeeded, and {} failed in a row. The last: {}", failures_, last_failure_);
  }

 private:
  void stop() {
    const std::scoped_lock lock(optimizer_mutex_);
    stopping_ = true;
    trial_ended_.notify_all();
  }

  bool only_fails() const { return !any_complete_ && failures_ >= most_failures_at_start; }

  std::optional<std::pair<int, space::Architecture>> begin_trial() {
    std::unique_lock lock(optimizer_mutex_);
    // Failures are often quick, so a trial that is still running may yet show that the command works.
    trial_ended_.wait(lock, [&] { return !only_fails() || finished_ == numbers_.size() || stopping_; });
    if (only_fails() || stopping_ || runner_.cancelled() || std::ssize(numbers_) >= budget_) return std::nullopt;
    const search::Architectures asked = optimizer_.ask(1);
    if (asked.empty()) return std::nullopt;
    // A kill leaves gaps where trials were running.
    while (!numbers_.insert(next_number_).second) ++next_number_;
    return std::pair(next_number_, asked.front());
  }

  void carry_out(const space::Architecture& architecture, const TrialPlace& place) {
    const Stopwatch clock;
    search::Trial trial{architecture};
    std::string failure;
    try {
      trial.labels = work_(architecture, place);
    } catch (const UserError& error) {
      if (runner_.cancelled()) return stop();
      trial.state = data::TrialState::failed;
      failure = error.what();
    }
    {
      // The row is saved without waiting for the optimiser, which may be busy choosing.
      const std::scoped_lock lock(log_mutex_);
      log_.add(place.number, {trial, clock.seconds()});
    }

    const std::scoped_lock lock(optimizer_mutex_);
    optimizer_.tell(trial);
    if (trial.state == data::TrialState::complete) {
      any_complete_ = true;
      runner_.note("trial {} of {}: {}", place.number, budget_, describe_result(trial));
    } else {
      runner_.warn("trial {} failed: {}", place.number, last_failure_ = failure);
      ++failures_;
    }
    progress_.update(++finished_);
    trial_ended_.notify_all();
  }

  std::string describe_result(const search::Trial& trial) {
    Strings parts;
    for (const search::SurrogateModel& quantity : optimizer_.quantities()) {
      if (const auto found = trial.labels.find(quantity.label().name); found != trial.labels.end())
        parts.push_back(fmt::format("{} {:.6g}", found->first, found->second));
    }
    const std::vector<search::TrialSummary> best = optimizer_.best(std::numeric_limits<std::size_t>::max());
    std::string so_far = "none is within the limits yet";
    if (!best.empty() && optimizer_.goals().size() > 1) {
      so_far = fmt::format("{} on the front", best.size());
    } else if (!best.empty()) {
      const data::Estimate& value = best.front().values.front();
      so_far = fmt::format("best {} so far {:.6g}{}", optimizer_.quantities().front().label().name, value.value,
                           value.measured || optimizer_.quantities().front().is_exact() ? "" : " (predicted)");
    }
    return join(parts, ", ") + "; " + so_far;
  }

  search::Optimizer& optimizer_;
  const TrialWork& work_;
  TrialLog& log_;
  int budget_;
  const Runner& runner_;
  std::mutex log_mutex_;

  std::mutex optimizer_mutex_;  ///< It also guards all that follows.
  std::condition_variable trial_ended_;
  bool stopping_ = false;
  Progress progress_;
  std::set<int> numbers_;  ///< Those of the trials that have finished or are running.
  int next_number_ = 1;
  std::size_t finished_ = 0;
  bool any_complete_ = false;
  int failures_ = 0;
  std::string last_failure_;
};

}  // namespace

void run_trials(search::Optimizer& optimizer, const TrialWork& work, TrialLog& log, int budget, int workers,
                const Runner& runner) {
  TrialLoop loop(optimizer, work, log, budget, runner);
  parallel_for(workers, workers, [&](std::size_t worker) { loop.work_as(static_cast<int>(worker)); });
  runner.throw_if_cancelled();
  loop.check_some_completed();
}

}  // namespace archcast::api
