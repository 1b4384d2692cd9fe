#include "api/shrinking/proposer.hpp"

#include "search/knapsack.hpp"

namespace archcast::api {
namespace {

double excess_over(const Proposer::Limits& limits, const std::function<double(const std::string&)>& cost) {
  double excess = 0;
  for (const auto& [name, limit] : limits) excess += std::max(0.0, (cost(name) / limit) - 1);
  return excess;
}

}  // namespace

Proposer::Proposer(const graph::edit::Structure& structure, const CostModel& costs,
                   const model::DistortionModel& distortion, double posterior_scale, Rng& rng)
    : costs_(costs) {
  const graph::edit::Plan whole = graph::edit::Plan::whole(structure);
  const auto drawn = [&](gp::LogTime loss, double normal) {
    return std::exp(loss.mean + (posterior_scale * loss.deviation * normal));
  };
  const auto bytes_of = [&](std::size_t block, int size, graph::edit::Precision precision) {
    return costs.of_block(block, size, precision, whole.resolution).at("weight_bytes");
  };
  double all_bytes = 0;
  for (std::size_t at = 0; at < whole.sizes.size(); ++at)
    all_bytes += bytes_of(at, whole.sizes[at], whole.precisions[at]);
  for (std::size_t at = 0; at < structure.blocks.size(); ++at) {
    // A block's sizes share a draw, so that a smaller one stays the worse.
    const double for_sizes = rng.normal();
    std::vector<Option>& options = options_.emplace_back();
    for (const graph::edit::Precision precision : structure.blocks[at].precisions) {
      const double of_precision = drawn(distortion.of_precision(at, precision), rng.normal());
      for (const int size : structure.blocks[at].sizes) {
        if (size == 0 && precision != graph::edit::Precision::float32) continue;
        options.push_back({size, precision, drawn(distortion.of_size(at, size), for_sizes) + of_precision,
                           bytes_of(at, size, precision) / all_bytes});
      }
    }
  }
  for (const int resolution : structure.resolutions.empty() ? std::vector{0} : structure.resolutions)
    resolution_losses_[resolution] = drawn(distortion.of_resolution(resolution), rng.normal());
}

Proposer::Solution Proposer::solve_at(int resolution, const Limits& budgets, double size_penalty) const {
  Strings names;
  std::vector<double> amounts;
  for (const auto& [name, budget] : budgets) {
    if (!position(CostModel::additive, name)) continue;
    names.push_back(name);
    amounts.push_back(budget);
  }
  std::vector<std::vector<search::KnapsackOption>> parts(options_.size() + 1);
  for (std::size_t block = 0; block < parts.size(); ++block) {
    const std::vector<Option> outside{{0, graph::edit::Precision::float32, resolution_losses_.at(resolution)}};
    for (const Option& option : block < options_.size() ? options_[block] : outside) {
      search::KnapsackOption& added =
          parts[block].emplace_back(search::KnapsackOption{option.loss + (size_penalty * option.share_of_bytes)});
      for (const std::string& name : names)
        added.costs.push_back(costs_.of_block(block, option.size, option.precision, resolution).at(name));
    }
  }
  const Indices chosen = search::solve_knapsack(parts, amounts);
  Solution solution{{.resolution = resolution}};
  for (std::size_t block = 0; block < parts.size(); ++block) {
    solution.loss += parts[block][chosen[block]].loss;
    for (std::size_t at = 0; at < names.size(); ++at) solution.sums[names[at]] += parts[block][chosen[block]].costs[at];
    if (block == options_.size()) continue;
    solution.plan.sizes.push_back(options_[block][chosen[block]].size);
    solution.plan.precisions.push_back(options_[block][chosen[block]].precision);
  }
  return solution;
}

Proposer::Solution Proposer::solve(const Limits& budgets, double size_penalty) const {
  std::vector<std::pair<double, Solution>> solutions;
  for (const auto& entry : resolution_losses_) {
    const Solution solution = solve_at(entry.first, budgets, size_penalty);
    // The peak of memory is no sum over the blocks, so it only rules resolutions out.
    const auto cost = [&](const std::string& name) {
      return solution.sums.contains(name) ? solution.sums.at(name) : costs_.estimate(solution.plan)[name];
    };
    solutions.emplace_back(excess_over(budgets, cost), solution);
  }
  return std::ranges::min(solutions, {}, [](const auto& entry) { return std::pair(entry.first, entry.second.loss); })
      .second;
}

Subnet Proposer::best_within(const Limits& limits) const {
  constexpr int corrections = 4;
  // Size settles choices that cost next to nothing and save no time, such as embeddings in int8. Saving a third of the
  // bytes is then worth a twentieth more distortion.
  const double size_penalty = 0.15 * solve(limits).loss;
  Limits budgets = limits;
  std::vector<std::tuple<double, double, Subnet>> tried;
  for (int attempt = 0; attempt < corrections; ++attempt) {
    const Solution solution = solve(budgets, size_penalty);
    const Subnet subnet = costs_.estimate(solution.plan);
    tried.emplace_back(excess_over(limits, [&](const std::string& name) { return subnet[name]; }), solution.loss,
                       subnet);
    // The sum over the blocks is off by about the same factor for the next solution.
    for (const auto& [name, sum] : solution.sums)
      budgets[name] = limits.at(name) * sum / subnet[name] * (1 - (0.005 * attempt));
  }
  return std::get<Subnet>(
      std::ranges::min(tried, {}, [](const auto& one) { return std::pair(std::get<0>(one), std::get<1>(one)); }));
}

double Proposer::least_latency_within(double distortion) const {
  Solution within = solve({{data::latency_label, std::numeric_limits<double>::max()}});
  for (;;) {
    const double latency = within.sums.at(data::latency_label);
    Solution faster = solve({{data::latency_label, 0.9 * latency}});
    if (faster.loss > distortion || faster.sums.at(data::latency_label) >= latency)
      return costs_.estimate(within.plan)[data::latency_label];
    within = std::move(faster);
  }
}

}  // namespace archcast::api
