#include "data/frequencies.hpp"

#include <algorithm>
#include <cmath>

namespace archcast {
namespace {

/// Empty unless the space's stages vary in depth.
std::vector<int> stage_of_nodes(const Space& space) {
  const auto may_be_empty = [](const Ops& choices) { return std::ranges::count(choices, empty_node) > 0; };
  if (!space.has_layers() || std::ranges::none_of(space.shape().choices, may_be_empty)) return {};
  std::vector<int> stages(space.nodes());
  for (const PlacedLayer& placed : space.layer_graph({space.shape().full, space.shape().default_resolution}).layers()) {
    if (placed.node >= 0) stages[placed.node] = placed.stage;
  }
  return stages;
}

}  // namespace

Frequencies count_choices(const Space& space, std::span<const Architecture> architectures,
                          const std::vector<int>& resolutions) {
  const auto stages = stage_of_nodes(space);
  Frequencies result{Distributions(space.nodes(), std::vector<double>(1 + space.operations())),
                     {},
                     {std::vector<double>(resolutions.size())}};
  for (int stage = 0; stage < space.shape().stages && !stages.empty(); ++stage)
    result.depths.emplace_back(1 + std::ranges::count(stages, stage));
  const double share = 1.0 / architectures.size();
  std::vector<int> depths;
  for (const auto& [ops, resolution] : architectures) {
    depths.assign(result.depths.size(), 0);
    for (int node = 0; node < space.nodes(); ++node) {
      result.operations[node][1 + ops[node]] += share;
      if (!stages.empty() && ops[node] != empty_node) ++depths[stages[node]];
    }
    for (std::size_t stage = 0; stage < depths.size(); ++stage) result.depths[stage][depths[stage]] += share;
    result.resolutions.front()[nearest_resolution(resolutions, resolution)] += share;
  }
  return result;
}

double distance(const Distributions& a, const Distributions& b) {
  double sum = 0;
  for (std::size_t row = 0; row < a.size(); ++row) {
    for (std::size_t at = 0; at < a[row].size(); ++at) sum += std::abs(a[row][at] - b.at(row).at(at)) / 2;
  }
  return a.empty() ? std::nan("") : sum / a.size();
}

std::size_t nearest_resolution(const std::vector<int>& resolutions, int resolution) {
  return std::ranges::min_element(resolutions, {}, [&](int known) { return std::abs(known - resolution); }) -
         resolutions.begin();
}

std::int64_t fingerprint_of(const Ops& ops) {
  return static_cast<std::int64_t>(
      fingerprint({reinterpret_cast<const char*>(ops.data()), ops.size() * sizeof(Ops::value_type)}));
}

}  // namespace archcast
