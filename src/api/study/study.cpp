#include "api/study/study.hpp"

#include <algorithm>

#include "api/study/trial_log.hpp"
#include "data/label_table.hpp"

namespace archcast::api {

TableOptimizer::TableOptimizer(const Runs& start, const std::string& space, const AimArguments& aim, bool noisy,
                               const Runner& runner)
    : identity_(start.empty() ? Json::object() : start.front()->identity), aim_(aim.resolve()) {
  relay_.follow(runner);
  predictors_ = predictors_in_space(predictors_of(start, runner), space, start.empty() ? Path() : start.front()->name);
  aim_.candidates = ListedRows(aim.candidates, identity_, predictors_, runner).architectures;

  search::OptimizerOptions options{
      .aim = aim_, .noisy = noisy, .samples = score_model_samples(predictors_, aim_.seed, runner)};
  optimizer_.emplace(predictors_.front().space, predictors_, std::move(options),
                     Runner{.device = runner.device, .threads = runner.threads, .observer = &relay_});
  for (const std::string& caution : optimizer_->cautions()) runner.warn("{}", caution);
}

data::Frame TableOptimizer::ask(int count, const Runner& runner) {
  const std::scoped_lock lock(mutex_);
  relay_.follow(runner);
  return table_of(optimizer_->space(), optimizer_->ask(count), {});
}

void TableOptimizer::tell(const io::Input& trials, const io::ReadOptions& read, const Runner& runner) {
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

data::Frame TableOptimizer::best(std::size_t count, const Runner& runner) {
  const std::scoped_lock lock(mutex_);
  relay_.follow(runner);
  const std::vector<search::TrialSummary> winners = optimizer_->best(count);
  if (winners.empty()) runner.warn("no complete trial meets the limits yet");
  std::vector<space::Architecture> architectures;
  for (const search::TrialSummary& winner : winners) architectures.push_back(winner.architecture);
  data::Frame table = table_of(optimizer_->space(), architectures, {});
  for (std::size_t at = 0; at < optimizer_->quantities().size(); ++at) {
    const search::SurrogateModel& quantity = optimizer_->quantities()[at];
    Cells cells;
    for (const search::TrialSummary& winner : winners) cells.emplace_back(winner.values[at].value);
    const bool is_predicted = !quantity.is_measured() && !quantity.is_exact();
    table.set_column(quantity.label().name + (is_predicted ? "_pred" : ""), std::move(cells));
  }
  return table;
}

}  // namespace archcast::api
