#include "api/study/study.hpp"

#include <ranges>
#include <set>
#include "api/config/config.hpp"
#include "api/result_columns.hpp"
#include "api/study/study_results.hpp"
#include "api/study/told_trials.hpp"
#include "api/study/trial_columns.hpp"
#include "search/early_stopping.hpp"

namespace archcast::api {
namespace {

/// Further trials cannot measure the table's other labels, so those are predicted for all alike.
void keep_only_label(const std::string& name, std::vector<search::Trial>& trials, const io::Input& table,
                     const Runner& runner) {
  std::size_t dropped = 0;
  for (search::Trial& trial : trials)
    dropped += std::erase_if(trial.labels, [&](const auto& label) { return label.first != name; });
  std::erase_if(trials, [](const search::Trial& trial) {
    return trial.labels.empty() && trial.state == data::TrialState::complete;
  });
  if (dropped > 0)
    runner.warn(
        "{}: with a runtime, only its {} is used; to use its other labels, train a run on them and name that run",
        table.name(), name);
}

/// Adds those of the run's rows that the trials lack, since their table may be the very one that the run was trained
/// on. Returns the labels of its rows.
std::set<std::string> add_trials_of_run(const data::Dataset& rows, const data::Context& context,
                                        std::vector<search::Trial>& trials) {
  std::set<std::pair<space::Architecture, search::Labels>> listed;
  for (const search::Trial& trial : trials) {
    for (const auto& label : trial.labels) listed.insert({trial.architecture, {label}});
  }
  std::set<std::string> labels;
  for (search::Trial& trial : search::trials_of_run(rows, context)) {
    for (const auto& label : trial.labels) labels.insert(label.first);
    std::erase_if(trial.labels, [&](const auto& label) { return listed.contains({trial.architecture, {label}}); });
    if (!trial.labels.empty() || trial.state == data::TrialState::failed) trials.push_back(std::move(trial));
  }
  return labels;
}

/// A run may need known features, which the log does not hold. The candidates have them.
space::Architecture as_candidate(const space::Architecture& architecture, const search::Aim& aim,
                                 const space::Space& space) {
  const auto found = std::ranges::find(aim.candidates, architecture);
  if (found == aim.candidates.end()) fail("its trial {} is no longer among the candidates", space.spell(architecture));
  return *found;
}

}  // namespace

Study::Study(const Runs& start, const StudyOptions& options, const Runner& runner)
    : predictors_(predictors_of(start, options.space, runner)),
      identity_(start.empty() ? Json::object() : start.front()->identity),
      aim_(options.aim.resolve(predictors_, runner, labels_beside_space(options.space))),
      earlier_name_(options.earlier.path().filename()),
      log_(space(), options.steps) {
  relay_.follow(runner);
  aim_.steps = options.steps;
  if (aim_.steps > 0 && is_reserved_label(*space(), step_column))
    fail("with {}, no variable can be called {}", option_name("steps"), step_column);
  aim_.candidates =
      ListedRows(options.aim.candidates, identity_, predictors_, runner, options.read.inputs).architectures;
  if (!options.earlier.empty())
    earlier_ = read_trials(options.earlier, identity_, predictors_, aim_, options.read, runner);
  if (options.measures_nothing_else) keep_only_label(options.measured_label, earlier_, options.earlier, runner);

  search::OptimizerOptions wanted{.aim = aim_,
                                  .labels_to_measure = {options.measured_label},
                                  .noisy = options.noisy,
                                  .samples = score_model_samples(predictors_, aim_.seed, runner)};
  if (const auto rows = options.continues_run ? start.front()->dataset(runner) : std::nullopt)
    wanted.labels_told_again = add_trials_of_run(*rows, aim_.context, earlier_);
  optimizer_.emplace(space(), predictors_, std::move(wanted),
                     Runner{.device = runner.device, .threads = runner.threads, .observer = &relay_});
  for (search::Objective& objective : aim_.objectives)
    objective.label = search::quantity_key(*space(), objective.label);
  for (search::Bound& bound : aim_.bounds) bound.label = search::quantity_key(*space(), bound.label);
  for (const search::Trial& trial : earlier_) optimizer_->tell(trial);
  for (search::Trial& trial : earlier_) trial.predicted = predicted_labels(trial.architecture);
  expect_ends();
}

void Study::keep_in(const Path& out, bool resume, const std::string& runtime, const Runner& runner) {
  for (const search::SurrogateModel& quantity : optimizer().quantities()) {
    if (is_reserved_label(*space(), quantity.label().name))
      fail("{} cannot be a label, since trials.csv has such a column of its own", excerpt(quantity.label().name));
  }
  const StudyFolder& folder =
      folder_.emplace(out, resume, *space(), aim_, Json{{"runtime", runtime}, {"--table", earlier_name_.string()}});
  take_up(folder.read(), runner);
}

void Study::close() {
  const std::scoped_lock lock(log_mutex_);
  folder_.reset();
  is_closed_ = true;
}

void Study::check_open() const {
  if (is_closed_) fail("this optimiser is closed, since another has opened its folder");
}

void Study::take_up(const TrialTables& tables, const Runner& runner) {
  const std::scoped_lock lock(optimizer_mutex_, log_mutex_);
  relay_.follow(runner);
  if (const std::size_t beyond = log_.read(tables); beyond > 0)
    runner.note("{}: the space no longer holds {}, which stay in the file", tables.trials.name(),
                count_of(beyond, "trial"));
  const bool needs_features = !predictors_.front().features.structure->known().empty();
  for (const int number : log_.trials() | std::views::keys) {
    search::Trial& trial = log_.at(number).trial;
    if (needs_features)
      trial.architecture = with_place([&] { return tables.trials.name(); },
                                      [&] { return as_candidate(trial.architecture, aim_, *space()); });
    optimizer().tell(trial);
    trial.predicted = predicted_labels(trial.architecture);
  }
  optimizer().skip(log_.count_set_aside());
  expect_ends();
  // The first trials that named a task or hardware have settled it.
  for (const auto& [header, name] :
       {std::pair("task", &aim_.context.task), std::pair("hardware", &aim_.context.hardware)}) {
    if (name->empty() && !tables.trials.empty() && !position(space::variable_names(space()->spec()), header))
      *name = tables.trials.text(0, tables.trials.find(header));
  }
}

TrialTables Study::tables() const {
  return with_log([&](const TrialLog& log) { return log.tables(aim_.context, {}); });
}

search::Labels Study::predicted_labels(const space::Architecture& architecture) const {
  return aim_.steps > 0 ? optimizer_.value().predicted_labels(architecture) : search::Labels();
}

std::vector<const search::Trial*> Study::all_trials() const {
  std::vector<const search::Trial*> all;
  for (const search::Trial& trial : earlier_) all.push_back(&trial);
  for (const LoggedTrial& logged : log_.trials() | std::views::values) all.push_back(&logged.trial);
  return all;
}

LoggedTrial* Study::running_trial(const space::Architecture& architecture) {
  const int number = log_.find(architecture);
  return number > 0 && log_.at(number).is_running() ? &log_.at(number) : nullptr;
}

void Study::expect_ends() {
  if (aim_.steps == 0) return;
  const std::vector<const search::Trial*> trials = all_trials();
  const search::EarlyStopping curves(aim_, trials);
  for (std::size_t at = 0; at < trials.size(); ++at) {
    if (!trials[at]->readings.empty())
      optimizer().expect(trials[at]->architecture, {curves.expected(at), search::seconds_in_full(aim_, *trials[at])});
  }
}

search::Architectures Study::ask(int count, const Runner& runner) {
  const std::scoped_lock choosing(optimizer_mutex_);
  relay_.follow(runner);
  std::unique_lock logging(log_mutex_);
  check_open();
  logging.unlock();

  search::Architectures asked;
  for (; !to_retry_.empty() && std::ssize(asked) < count; to_retry_.erase(to_retry_.begin()))
    optimizer().tell({asked.emplace_back(to_retry_.front()), {}, data::TrialState::unfinished});
  if (std::ssize(asked) < count)
    std::ranges::move(optimizer().ask(count - static_cast<int>(asked.size())), std::back_inserter(asked));

  logging.lock();
  for (const space::Architecture& architecture : asked)
    log_.at(log_.begin(architecture)).trial.predicted = predicted_labels(architecture);
  return asked;
}

bool Study::add_reading(const space::Architecture& architecture, search::Reading reading) {
  if (reading.step > aim_.steps)
    fail("the step {} is beyond the {} of {}", reading.step, aim_.steps, option_name("steps"));
  const std::scoped_lock lock(log_mutex_);
  LoggedTrial& logged = log_.at(log_.find(architecture));
  if (std::isnan(reading.seconds)) reading.seconds = logged.clock.seconds();
  logged.trial.add(reading);

  if (!search::EarlyStopping::is_due(aim_, logged.trial)) return true;
  const std::vector<const search::Trial*> trials = all_trials();
  return search::EarlyStopping(aim_, trials).goes_on(std::ranges::find(trials, &logged.trial) - trials.begin());
}

void Study::refresh_folder(const Runner& runner) {
  const std::scoped_lock lock(log_mutex_);
  const std::unique_lock idle(optimizer_mutex_, std::try_to_lock);
  if (!idle || !folder_ || !folder_->should_refresh()) return;
  relay_.follow(runner);
  try {
    write_page();
    save();
  } catch (const UserError& error) {
    runner.warn("{}", error.what());  // The trial is not at fault, and its end is saved anyway.
  }
}

search::Labels Study::labels_so_far(const search::Trial& trial) {
  const LoggedTrial* running = running_trial(trial.architecture);
  search::Labels labels = trial.labels;
  if (running == nullptr || running->trial.readings.empty()) return labels;
  // One that only repeats the last reading does not override the best.
  std::erase_if(
      labels, [&](const auto& label) { return std::ranges::count(running->trial.readings.back().labels, label) > 0; });
  labels.merge(search::best_reading(aim_, running->trial).labels);
  return labels;
}

search::Trial Study::log_trial(const search::Trial& trial, Ending ending) {
  const search::Labels labels = labels_so_far(trial);
  LoggedTrial* running = running_trial(trial.architecture);
  LoggedTrial& logged = running != nullptr ? *running : log_.at(log_.begin(trial.architecture));
  search::Trial& own = logged.trial;
  if (own.readings.empty()) own.readings = trial.readings;
  own.state = trial.state;
  logged.awaits_telling = ending == Ending::by_report;
  if (!own.readings.empty()) logged.seconds = own.readings.back().seconds;
  if (ending == Ending::of_work) logged.seconds = logged.clock.seconds();
  if (own.state == data::TrialState::failed || logged.is_running()) return own;

  own.labels = labels;
  logged.best_step = search::best_reading(aim_, own).step;
  if (!own.readings.empty()) own.readings.back().labels.insert(trial.labels.begin(), trial.labels.end());
  return own;
}

void Study::end_trial(const search::Trial& trial, Ending ending, const Runner& runner) {
  std::unique_lock logging(log_mutex_);
  const search::Trial whole = log_trial(trial, ending);
  save();
  logging.unlock();

  const std::scoped_lock lock(optimizer_mutex_, log_mutex_);
  relay_.follow(runner);
  optimizer().tell(whole);
  expect_ends();
  write_page();
}

bool Study::has_retries() const {
  const std::scoped_lock lock(optimizer_mutex_);
  return !to_retry_.empty();
}

void Study::cancel(const std::vector<int>& numbers) {
  const std::scoped_lock lock(optimizer_mutex_, log_mutex_);
  if (numbers.empty()) return;
  for (const int number : numbers) optimizer().forget_failure(log_.at(number).trial.architecture);
  log_.cancel(numbers, aim_.context, folder_ ? folder_->trials_file() : Path());
  save();
}

void Study::retry() {
  std::vector<int> failed;
  {
    const std::scoped_lock lock(optimizer_mutex_, log_mutex_);
    check_open();
    for (const auto& [number, logged] : log_.trials()) {
      if (logged.trial.state != data::TrialState::failed) continue;
      failed.push_back(number);
      if (log_.find(logged.trial.architecture) == number) to_retry_.push_back(logged.trial.architecture);
    }
  }
  cancel(failed);
}

void Study::save() const {
  if (folder_) folder_->write(log_.tables(aim_.context, folder_->trials_file()));
}

void Study::write_page() {
  if (folder_) folder_->write_page([&] { return StudyResults(optimizer(), log_, aim_).page(); });
}

std::vector<search::TrialSummary> Study::best_so_far(std::optional<std::size_t> count, const Runner& runner) {
  const std::scoped_lock lock(optimizer_mutex_);
  relay_.follow(runner);
  return optimizer().best(count.value_or(aim_.objectives.size() > 1 ? SIZE_MAX : 1));
}

std::vector<search::TrialSummary> Study::best(std::optional<std::size_t> count, const Runner& runner) {
  std::vector<search::TrialSummary> winners = best_so_far(count, runner);
  if (winners.empty() && count != 0)
    runner.warn("no trial is complete{} yet", optimizer().limits().empty() ? "" : " and within the limits");
  return winners;
}

data::Frame Study::table_of(const std::vector<search::TrialSummary>& trials, const Path& out) const {
  const std::scoped_lock lock(optimizer_mutex_);
  search::Architectures architectures;
  for (const search::TrialSummary& trial : trials) architectures.push_back(trial.architecture);
  data::Frame table = api::table_of(*space(), architectures, out);
  for (std::size_t at = 0; at < optimizer_->quantities().size(); ++at) {
    const search::SurrogateModel& quantity = optimizer_->quantities()[at];
    const std::string& name = quantity.label().name;
    data::Estimates values;
    for (const search::TrialSummary& trial : trials) values.push_back(trial.values[at]);
    if (quantity.is_predicted()) {
      add_estimates(table, name, values);
      add_outside_marks(table, name, values);
    } else if (quantity.is_exact()) {
      add_costs(table, name, values);
    } else {
      const auto measured = values | std::views::transform(&data::Estimate::value);
      table.set_column(name, Cells(measured.begin(), measured.end()));
    }
  }
  add_subnets(table, *space(), architectures);
  if (aim_.steps > 0) with_log([&](const TrialLog& log) { add_trial_columns(table, log, trials); });
  return table;
}

void Study::warn_of_predictions(const Runner& runner) const {
  for (const std::string& caution : optimizer_->cautions()) runner.warn("{}", caution);
}

}  // namespace archcast::api
