// How a study takes the rows of a user's own loop.

#include <algorithm>

#include "api/study/study.hpp"
#include "api/study/told_trials.hpp"

namespace archcast::api {

LoggedTrial* Study::reported_trial(const space::Architecture& architecture) {
  const int number = log_.find(architecture);
  return number > 0 && log_.at(number).awaits_telling ? &log_.at(number) : nullptr;
}

void Study::take_told(const search::Trial& trial) {
  LoggedTrial* reported = reported_trial(trial.architecture);
  if (reported == nullptr) {
    if (trial.state != data::TrialState::unfinished || running_trial(trial.architecture) == nullptr)
      optimizer().tell(log_trial(trial, Ending::told));
    return;
  }
  reported->awaits_telling = false;
  search::Trial& own = reported->trial;
  if (own.state == data::TrialState::failed) return;
  search::Trial further{own.architecture, trial.labels, own.state};
  std::erase_if(further.labels, [&](const auto& label) { return own.labels.contains(label.first); });
  own.labels.insert(further.labels.begin(), further.labels.end());
  own.readings.back().labels.insert(further.labels.begin(), further.labels.end());
  optimizer().add_labels(further);
}

void Study::tell(const io::Input& trials, const io::ReadOptions& read, const Runner& runner) {
  const std::scoped_lock lock(optimizer_mutex_, log_mutex_);
  relay_.follow(runner);
  check_open();
  search::Aim completed = aim_;  // The first trials that name a task or hardware settle it.
  std::vector<search::Trial> told =
      read_trials(trials, identity_, predictors_, completed, read, runner, TrialRows::latest);
  for (const search::Trial& trial : told) {
    if (trial.state == data::TrialState::complete && reported_trial(trial.architecture) == nullptr)
      with_place([&] { return trials.name(); },
                 [&] { search::check_labels(optimizer().priors(), labels_so_far(trial)); });
  }
  aim_.context = completed.context;
  for (const search::Trial& trial : told) take_told(trial);
  save();
  expect_ends();
  write_page();
}

bool Study::report(const io::Input& row, const Runner& runner) {
  if (aim_.steps == 0) fail("to report a trial's steps, give the optimiser {}", option_name("steps"));
  std::unique_lock choosing(optimizer_mutex_);
  relay_.follow(runner);
  const ToldReading told = read_reading(row, identity_, predictors_, aim_, runner);
  const space::Architecture& architecture = told.architecture;
  const std::vector<search::PriorSources> needed = optimizer().priors();
  std::unique_lock logging(log_mutex_);
  check_open();
  // A loop may go on with a trial that has ended. One that starts over is a new trial.
  if (const LoggedTrial* ended = reported_trial(architecture); ended != nullptr && told.reading.step > 1) return false;
  if (running_trial(architecture) == nullptr) {
    optimizer().tell({architecture, {}, data::TrialState::unfinished});
    log_.at(log_.begin(architecture)).trial.predicted = predicted_labels(architecture);
  }
  logging.unlock();
  choosing.unlock();

  using enum data::TrialState;
  const bool goes_on = !told.has_diverged &&
                       with_place([&] { return row.name(); }, [&] { return add_reading(architecture, told.reading); });
  refresh_folder(runner);
  if (goes_on && told.reading.step < aim_.steps) return true;
  logging.lock();
  const search::Labels labels = labels_so_far({architecture});
  logging.unlock();
  // A trial that has a label still to give stays running until that is told.
  const auto is_given = [&](const search::PriorSources& one) {
    return one.prediction || labels.contains(one.label.name);
  };
  if (!goes_on || std::ranges::all_of(needed, is_given))
    end_trial({architecture, {}, told.has_diverged ? failed : (goes_on ? complete : stopped)}, Ending::by_report,
              runner);
  return false;
}

}  // namespace archcast::api
