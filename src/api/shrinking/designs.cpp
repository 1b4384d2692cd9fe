#include "api/shrinking/designs.hpp"

#include <algorithm>
#include <set>

namespace archcast::api {
namespace {

using graph::edit::Block;
using graph::edit::Plan;

using graph::edit::Structure;

/// The least size that keeps that share of the block. If it has no widths, that is the whole.
int size_keeping(const Block& block, double share) {
  return *std::ranges::lower_bound(block.sizes, std::max(share * block.full_size(), 1.0), {},
                                   [](int size) { return 1.0 * size; });
}

}  // namespace

Plan uniform_plan(const Structure& structure, std::size_t size_rank, graph::edit::Precision precision, int resolution) {
  Plan plan{.resolution = resolution};
  for (const Block& block : structure.blocks) {
    plan.sizes.push_back(block.sizes[std::min(size_rank, block.sizes.size() - 1)]);
    plan.precisions.push_back(plan.sizes.back() == 0 ? graph::edit::Precision::float32
                                                     : std::min(precision, block.precisions.back()));
  }
  return plan;
}

Plan quantised_plan(const Structure& structure) {
  return uniform_plan(structure, SIZE_MAX, graph::edit::Precision::int8, Plan::whole(structure).resolution);
}

std::vector<graph::edit::Precision> precisions_of(const Structure& structure) {
  return std::ranges::max(structure.blocks, {}, [](const Block& block) { return block.precisions.size(); }).precisions;
}

std::vector<Plan> probe_plans(const Structure& structure, std::size_t most) {
  const Plan whole = Plan::whole(structure);
  // By the precision that they get, where float32 stands for a cut, and by their kind.
  std::map<std::pair<graph::edit::Precision, std::string>, std::vector<std::size_t>> alike;
  for (std::size_t at = 0; at < structure.blocks.size(); ++at) {
    const Block& block = structure.blocks[at];
    for (const auto precision : block.precisions) {
      if (precision != graph::edit::Precision::float32 || block.sizes.size() > 1)
        alike[{precision, block.size_noun()}].push_back(at);
    }
  }
  for (std::size_t sharing = 1;; ++sharing) {
    std::vector<Plan> plans;
    for (const auto& [kind, blocks] : alike) {
      for (std::size_t rank = 0; rank < blocks.size(); ++rank) {
        if (rank % sharing == 0) plans.push_back(whole);
        const Block& block = structure.blocks[blocks[rank]];
        const int halved = size_keeping(block, 0.5);
        plans.back().precisions[blocks[rank]] = kind.first;
        if (kind.first == graph::edit::Precision::float32)
          plans.back().sizes[blocks[rank]] = halved < block.full_size() ? halved : block.sizes.front();
      }
    }
    if (!structure.resolutions.empty())
      plans.emplace_back(whole).resolution = structure.resolutions[structure.resolutions.size() - 2];
    if (plans.size() <= most || sharing >= structure.blocks.size()) return plans;
  }
}

std::vector<Plan> spanning_plans(const Structure& structure) {
  const Plan whole = Plan::whole(structure);
  std::vector<Plan> plans;
  for (const auto precision : precisions_of(structure)) {
    Plan plan = plans.emplace_back(uniform_plan(structure, SIZE_MAX, precision, whole.resolution));
    if (!structure.resolutions.empty())
      plans.emplace_back(plan).resolution = structure.resolutions[structure.resolutions.size() / 2];
    std::ranges::transform(structure.blocks, plan.sizes.begin(),
                           [](const Block& block) { return size_keeping(block, 0.35); });
    plans.push_back(plan);
  }
  Plan mixed = quantised_plan(structure);
  std::fill_n(mixed.precisions.begin(), mixed.precisions.size() / 3, graph::edit::Precision::float32);
  plans.push_back(mixed);
  return plans;
}

}  // namespace archcast::api
