#include "api/study/study.hpp"

#include <ranges>
#include <set>
#include "api/config/config.hpp"
#include "api/result_columns.hpp"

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

}  // namespace

Study::Study(const Runs& start, const StudyOptions& options, const Runner& runner)
    : predictors_(predictors_of(start, options.space, runner)),
      identity_(start.empty() ? Json::object() : start.front()->identity),
      aim_(options.aim.resolve(predictors_, labels_beside_space(options.space))) {
  relay_.follow(runner);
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
  for (const search::Trial& trial : earlier_) optimizer_->tell(trial);
}

search::Architectures Study::ask(int count, const Runner& runner) {
  const std::scoped_lock lock(mutex_);
  relay_.follow(runner);
  return optimizer_->ask(count);
}

void Study::tell(const io::Input& trials, const io::ReadOptions& read, const Runner& runner) {
  const std::scoped_lock lock(mutex_);
  relay_.follow(runner);
  search::Aim completed = aim_;  // The first trials that name a task or hardware settle it.
  const std::vector<search::Trial> told =
      read_trials(trials, identity_, predictors_, completed, read, runner, TrialRows::latest);
  for (const search::Trial& trial : told) {
    if (trial.state == data::TrialState::complete)
      with_place([&] { return trials.name(); }, [&] { search::check_labels(optimizer_->priors(), trial.labels); });
  }
  aim_.context = completed.context;
  for (const search::Trial& trial : told) optimizer_->tell(trial);
}

std::vector<search::TrialSummary> Study::best(std::size_t count, const Runner& runner) {
  const std::scoped_lock lock(mutex_);
  relay_.follow(runner);
  std::vector<search::TrialSummary> winners = optimizer_->best(count);
  if (winners.empty() && count > 0)
    runner.warn("no trial is complete{} yet", optimizer_->limits().empty() ? "" : " and within the limits");
  return winners;
}

data::Frame Study::table_of(const std::vector<search::TrialSummary>& trials, const Path& out) const {
  const std::scoped_lock lock(mutex_);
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
  return table;
}

void Study::warn_of_predictions(const Runner& runner) const {
  for (const std::string& caution : optimizer_->cautions()) runner.warn("{}", caution);
}

}  // namespace archcast::api
