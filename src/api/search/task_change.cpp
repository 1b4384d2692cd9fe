#include "api/search/task_change.hpp"

#include <algorithm>
#include <cmath>

#include "eval/metrics.hpp"
#include "model/seen_space.hpp"
#include "model/transfer.hpp"

namespace archcast::api {
namespace {

/// The same quantity for no task. A run that was trained on one task has only that one to go by.
std::optional<search::Quantity> without_task(search::Quantity quantity) {
  if (quantity.exact || quantity.output.regressor->reads_graphs()) return std::nullopt;
  const model::Predictor& predictor = *quantity.predictor;
  const data::LabelSpec& label = *predictor.find_label(quantity.name);
  if (label.per != data::Per::task) return std::nullopt;
  const model::Output* shared = predictor.shared_output(label.name);
  if (const auto sources = model::transfer_sources(predictor, label); shared == nullptr && !sources.empty())
    shared = sources.front();
  if (shared == nullptr || shared->any_task || shared->regressor == quantity.output.regressor) return std::nullopt;
  quantity.output = *shared;
  quantity.task.clear();
  return quantity;
}

std::vector<double> predicted_values(const search::Quantity& quantity,
                                     const std::vector<space::Architecture>& architectures, const Runner& runner) {
  std::vector<double> values;
  for (const data::Estimate& estimate : quantity.predict(architectures, runner)) values.push_back(estimate.value);
  return values;
}

/// The positions among the archive's candidates that the shared ranking would pick. If it is at all like the task's,
/// they are among the best for the task.
Indices shared_picks(const search::SearchResult& found, const search::Quantity& shared, const Runner& runner) {
  constexpr std::size_t further = 1000;
  const auto best = found.archive.best(found.best.size() + further);
  std::vector<space::Architecture> architectures;
  for (const search::Candidate* candidate : best) architectures.push_back(candidate->architecture);
  const std::vector<double> values = predicted_values(shared, architectures, runner);
  const double sign = found.archive.problem().goals.front().sign();
  Indices order = first_indices(best.size());
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) { return sign * values[at]; });
  order.resize(std::min(order.size(), found.best.size()));
  for (std::size_t& at : order) at = best[at] - found.archive.candidates().data();
  return order;
}

}  // namespace

std::string TaskChange::describe() const {
  const std::string agreement =
      fmt::format("its ranking by {} has a Kendall τ of {:.2f} with that for no task", label, kendall);
  if (same_order)
    return fmt::format("the task did not change the results: {}, which picks the same{}", agreement,
                       results > 1 ? fmt::format(" {} in the same order", results) : "");
  if (!also_shared) return "for this task, " + agreement;
  if (also_shared == results)
    return fmt::format("the task changed only the order of the results: {}, which picks the same {}", agreement,
                       results);
  return fmt::format("the task changed {} of {}: {}", results - *also_shared, count_of(results, "result"), agreement);
}

Json TaskChange::to_json() const {
  return {{"label", label},
          {"kendall", kendall},
          {"changed_results", also_shared ? Json(results - *also_shared) : Json()},
          {"same_order", also_shared ? Json(same_order) : Json()}};
}

std::optional<TaskChange> measure_task_change(const search::SearchResult& found, const search::SearchOptions& options,
                                              const Runner& runner) {
  const search::Problem& problem = found.archive.problem();
  for (const search::Goal& goal : problem.goals) {
    const search::Quantity& own = problem.quantities[goal.quantity];
    const std::optional<search::Quantity> shared = without_task(own);
    if (!shared && own.output.any_task && !options.context.task_name().empty())
      runner.note("this run has no ranking for no task, so it cannot say how far the task changed the results");
    if (!shared) continue;
    // What a search has looked at crowds around its results, and so is no fair sample.
    constexpr std::size_t sample_size = 500;
    std::vector<space::Architecture> sample;
    if (options.candidates.empty())
      sample = model::reference_samples(*own.predictor, problem.grids, sample_size, options.seed, runner);
    const std::vector<search::Candidate>& all = found.archive.candidates();
    for (std::size_t at = 0; !options.candidates.empty() && at < all.size(); at += 1 + (all.size() / sample_size))
      sample.push_back(all[at].architecture);

    const double kendall =
        eval::kendall(predicted_values(own, sample, runner), predicted_values(*shared, sample, runner));
    if (std::isnan(kendall)) return std::nullopt;
    TaskChange change{own.name, kendall, found.best.size()};
    if (problem.goals.size() > 1 || options.diverse) return change;
    const Indices picks = shared_picks(found, *shared, runner);
    change.same_order = picks == found.best;
    change.also_shared =
        std::ranges::count_if(picks, [&](std::size_t at) { return std::ranges::count(found.best, at); });
    return change;
  }
  return std::nullopt;
}

}  // namespace archcast::api
