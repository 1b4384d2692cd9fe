#include "eval/task_dependence.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "eval/metrics.hpp"
#include "eval/trait_design.hpp"
#include "gp/ridge.hpp"
#include "model/routing.hpp"
#include "model/seen_space.hpp"

namespace archcast::eval {
namespace {

/// At most so many, evenly spread over their names. More would hardly change the shares.
Strings tasks_to_compare(const model::Predictor& predictor, const data::LabelSpec& label) {
  constexpr std::size_t most_tasks = 40;
  std::set<std::string> all;
  for (const model::Output* output : predictor.outputs_of(label.name)) {
    if (!output->any_task) {
      all.insert(output->context);
    } else if (predictor.task_features.empty()) {
      for (const auto& [name, classes] : predictor.catalog.tasks) all.insert(name);
    } else {
      for (const auto& [name, description] : predictor.task_features.tasks) all.insert(name);
    }
  }
  const Strings names(all.begin(), all.end());
  Strings some;
  for (std::size_t at = 0; at < names.size(); at += (names.size() + most_tasks - 1) / most_tasks)
    some.push_back(names[at]);
  return some;
}

/// [samples, tasks], standardised, with the best architecture highest.
gp::Matrix ranks_on_tasks(const model::Predictor& predictor, const data::LabelSpec& label, const Strings& tasks,
                          const std::vector<space::Architecture>& samples, const Runner& runner) {
  model::Router router(predictor, runner);
  model::Batch batch(predictor.features, samples, {}, runner);
  const double sign = data::sign_of(label.likely_direction().value_or(data::Direction::maximize));
  gp::Matrix result(samples.size(), tasks.size());
  Progress progress(runner, "comparing tasks", tasks.size());
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    runner.throw_if_cancelled();
    const data::Context context{.task = tasks[task]};
    const model::Output& output = router.require(label, context);
    const std::vector codes(samples.size(), output.any_task ? &router.task_code(context) : nullptr);
    model::Batch for_task = batch.with(codes);
    std::vector<double> values;
    for (const data::Estimate& estimate : (output.any_task ? for_task : batch).estimates_of(*output.regressor))
      values.push_back(sign * estimate.value);
    const gp::Vector own = gp::as_vector(ranks(values));
    result.col(task) = (own.array() - own.mean()) / std::sqrt(std::max(gp::variance_of(own), 1e-12));
    progress.advance();
  }
  return result;
}

/// For [samples, tasks]: the mean over the tasks of the variance of what sets each apart.
double variance_between_tasks(const gp::Matrix& values) {
  const gp::Matrix apart = values.colwise() - values.rowwise().mean();
  return (apart.rowwise() - apart.colwise().mean()).squaredNorm() / apart.size();
}

}  // namespace

TaskDependence find_task_dependence(const model::Predictor& predictor, const data::LabelSpec& label, std::uint64_t seed,
                                    const Runner& runner) {
  const Strings tasks = label.per == data::Per::task ? tasks_to_compare(predictor, label) : Strings();
  if (tasks.size() < 2) return {};
  constexpr std::size_t sample_size = 1500;
  const model::Output* shared = predictor.shared_output(label.name);
  const model::Output& widest = shared != nullptr ? *shared : *predictor.outputs_of(label.name).front();
  const auto samples =
      model::build_within_budget(predictor, model::sample_seen_by(predictor, widest, sample_size, seed), runner);
  std::vector<std::vector<space::Trait>> traits;
  for (const space::Architecture& sample : samples) traits.push_back(predictor.space->traits(sample));
  const TraitDesign design(traits);
  if (design.variables().empty()) return {};

  gp::Matrix x(samples.size(), design.columns());
  for (Eigen::Index row = 0; row < x.rows(); ++row) x.row(row) = design.row_of(traits[row]);
  const gp::Matrix ranked = ranks_on_tasks(predictor, label, tasks, samples, runner);
  const gp::RidgeDesign regression(x);
  gp::Matrix weights(design.columns(), tasks.size());
  for (Eigen::Index task = 0; task < weights.cols(); ++task)
    weights.col(task) = regression.fit(gp::as_values(ranked.col(task))).weights;

  TaskDependence result{tasks.size(), label.likely_direction().has_value(), variance_between_tasks(ranked)};
  for (const TraitDesign::Variable& variable : design.variables()) {
    const gp::Matrix own = weights.middleRows(variable.first_column, variable.levels());
    VariableByTask& entry = result.variables.emplace_back(
        traits.front()[variable.trait].name,
        variance_between_tasks(x.middleCols(variable.first_column, variable.levels()) * own));
    std::map<Eigen::Index, Strings> tasks_by_best;
    for (Eigen::Index task = 0; task < own.cols(); ++task) {
      Eigen::Index best = 0;
      own.col(task).maxCoeff(&best);
      tasks_by_best[best].push_back(tasks[task]);
    }
    for (const auto& [level, names] : tasks_by_best) entry.best.push_back({variable.level_name(level), names});
    std::ranges::stable_sort(entry.best, std::greater(), [](const auto& best) { return best.tasks.size(); });
  }
  std::ranges::stable_sort(result.variables, std::greater(), &VariableByTask::share);
  return result;
}

}  // namespace archcast::eval
