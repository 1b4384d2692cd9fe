#include "search/problem.hpp"

#include "core/parallel.hpp"

#include <algorithm>
#include <cmath>

#include "data/frame.hpp"
#include "model/regressors/cost_regressor.hpp"

namespace archcast::search {
namespace {

using Candidates = std::vector<const Candidate*>;

/// The candidates that meet the limits, and their gains.
struct Feasible {
  Candidates candidates;
  std::vector<Gains> gains;

  Feasible(const std::vector<Candidate>& all, const std::vector<Goal>& goals) {
    for (const Candidate& candidate : all) {
      if (candidate.violation != 0) continue;
      candidates.push_back(&candidate);
      gains.push_back(gains_of(goals, candidate.estimates));
    }
  }

  Candidates at(const Indices& positions) const {
    Candidates chosen;
    for (const std::size_t position : positions) chosen.push_back(candidates[position]);
    return chosen;
  }
};

}  // namespace

data::Estimates Quantity::predict(std::span<const space::Architecture> architectures, const Runner& runner) const {
  constexpr std::size_t batch_size = 8192;  // So many rows' features are in memory at once.
  data::Estimates estimates;
  for (std::size_t start = 0; start < architectures.size(); start += batch_size) {
    runner.throw_if_cancelled();
    const auto some = architectures.subspan(start, std::min(batch_size, architectures.size() - start));
    const std::vector tasks(task.empty() ? 0 : some.size(), &task);
    model::Batch batch(predictor->features, some, tasks, runner);
    std::ranges::copy(output.predict(batch), std::back_inserter(estimates));
  }
  return estimates;
}

bool is_exact_cost(const space::Space& space, const std::string& key) {
  return space.has_graphs() && std::ranges::count(model::exact_cost_names, key) > 0 &&
         (key != "kv_cache_bytes" || space.generates_tokens());
}

Quantity exact_cost(const std::string& name, std::shared_ptr<const model::Predictor> predictor) {
  const std::size_t column = std::ranges::find(model::exact_cost_names, name) - model::exact_cost_names.begin();
  return {.name = name,
          .predictor = std::move(predictor),
          .output = {.regressor = std::make_shared<model::CostRegressor>(column)},
          .exact = true};
}

std::string quantity_key(const space::Space& space, const std::string& name) {
  return space.has_graphs() && space.has_points() && data::column_key(name) == "parameters" ? "params"
                                                                                            : data::column_key(name);
}

double difference(const Problem& problem, const space::Architecture& first, const space::Architecture& second) {
  const std::vector<space::ColumnVariable>& columns = problem.space->columns();
  std::vector<double> differences;
  for (std::size_t variable = 0; variable < first.choices.size(); ++variable) {
    // The choice of a range is only the bin of its number.
    if (variable >= columns.size() || !columns[variable].range)
      differences.push_back(first.choices[variable] == second.choices[variable] ? 0 : 1);
  }
  for (std::size_t variable = 0; variable < problem.grids.size(); ++variable) {
    const std::vector<double>& grid = problem.grids[variable];
    const auto place = [&](const space::Architecture& one) {
      return 1.0 * space::nearest_in(grid, one.numbers[variable]);
    };
    differences.push_back(std::min(1.0, 3 * std::abs(place(first) - place(second)) / grid.size()));
  }
  return mean(differences);
}

Gains gains_of(const std::vector<Goal>& goals, const data::Estimates& values) {
  Gains gains;
  for (const Goal& goal : goals) gains.push_back(goal.sign() * values[goal.quantity].value);
  return gains;
}

void Problem::add_goal(std::size_t quantity, const Objective& objective) {
  if (std::ranges::count(goals, quantity, &Goal::quantity) > 0)
    fail("{} is the goal already; name another label to trade it against", objective.label);
  goals.push_back({quantity, objective.direction});
}

std::set<std::size_t> Problem::deciding() const {
  std::set<std::size_t> result;
  for (const Goal& goal : goals) result.insert(goal.quantity);
  for (const Limit& limit : limits) result.insert(limit.quantity);
  return result;
}

std::size_t Archive::add(const std::vector<space::Architecture>& architectures) {
  std::vector<space::Architecture> fresh;
  std::ranges::copy_if(architectures, std::back_inserter(fresh),
                       [&](const space::Architecture& one) { return known_.insert(one).second; });
  if (fresh.empty()) return 0;
  const std::size_t first = candidates_.size();
  for (const space::Architecture& architecture : fresh) candidates_.push_back({architecture});
  // Where most quantities read a point's graph, they share it. Only a few hundred are kept at once.
  const space::Space& space = *problem_.space;
  const bool shares_graphs = space.shape().learns_from_graphs && space.built_graphs() == nullptr;
  const std::size_t part_size = shares_graphs ? 200 : fresh.size();
  for (std::size_t start = 0; start < fresh.size(); start += part_size) {
    const std::span part = std::span(fresh).subspan(start, std::min(part_size, fresh.size() - start));
    if (shares_graphs)
      parallel_for(part.size(), runner_.threads, [&](std::size_t at) { part[at].graph = space.graph_of(part[at]); });
    for (const Quantity& quantity : problem_.quantities) {
      const data::Estimates estimates = quantity.predict(part, runner_);
      for (std::size_t at = 0; at < part.size(); ++at)
        candidates_[first + start + at].estimates.push_back(estimates[at]);
    }
    for (space::Architecture& architecture : part) architecture.graph = nullptr;
  }
  const std::set<std::size_t> deciding = problem_.deciding();
  for (Candidate& candidate : std::span(candidates_).subspan(first)) {
    candidate.barred = problem_.stays_inside && std::ranges::any_of(deciding, [&](std::size_t quantity) {
                         return candidate.estimates[quantity].outside;
                       });
    judge(candidate);
  }
  return fresh.size();
}

void Archive::judge(Candidate& candidate) const {
  candidate.violation = candidate.barred ? 1 : 0;
  for (const Limit& limit : problem_.limits)
    candidate.violation +=
        std::max(0.0, limit.excess(candidate.estimates[limit.quantity])) / std::max(std::abs(limit.bound), 1e-9);
  for (const auto& [centre, radius] : avoided_)
    candidate.violation += std::max(0.0, radius - difference(problem_, centre, candidate.architecture));
}

void Archive::avoid(const space::Architecture& architecture, double radius) {
  avoided_.emplace_back(architecture, radius);
  for (Candidate& candidate : candidates_) {
    if (candidate.violation == 0)
      candidate.violation = std::max(0.0, radius - difference(problem_, architecture, candidate.architecture));
  }
}

void Archive::avoid_none() {
  avoided_.clear();
  for (Candidate& candidate : candidates_) judge(candidate);
}

Candidates Archive::front(const std::vector<Goal>& goals) const {
  const Feasible feasible(candidates_, goals);
  return feasible.at(pareto_front(feasible.gains));
}

Candidates Archive::best(std::size_t count) const {
  const Feasible feasible(candidates_, problem_.goals);
  Indices best = problem_.goals.size() > 1 ? thin_front(feasible.gains, pareto_front(feasible.gains), count)
                                           : order_by_gains(feasible.gains);
  best.resize(std::min(best.size(), count));
  return feasible.at(best);
}

Candidates Archive::parents(std::size_t count) const {
  const Feasible feasible(candidates_, problem_.goals);
  Indices chosen;
  for (Indices left = order_by_gains(feasible.gains); chosen.size() < count && !left.empty();)
    std::ranges::copy(thin_front(feasible.gains, take_front(feasible.gains, left), count - chosen.size()),
                      std::back_inserter(chosen));
  Candidates result = feasible.at(chosen);
  Candidates sorted;
  for (const Candidate& candidate : candidates_) {
    if (result.size() < count && candidate.violation > 0) sorted.push_back(&candidate);
  }
  std::ranges::stable_sort(sorted, {}, &Candidate::violation);
  result.insert(result.end(), sorted.begin(), sorted.begin() + std::min(sorted.size(), count - result.size()));
  return result;
}

}  // namespace archcast::search
