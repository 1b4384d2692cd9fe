#include "data/frequencies.hpp"

#include <algorithm>
#include <cmath>

namespace archcast::data {
namespace {

/// Empty unless the space's stages vary in depth.
std::vector<int> stage_of_nodes(const space::Space& space) {
  const auto may_be_empty = [](const space::Choices& choices) {
    return std::ranges::count(choices, space::empty_node) > 0;
  };
  if (!space.has_additive_layers() || std::ranges::none_of(space.shape().choices, may_be_empty)) return {};
  std::vector<int> stages(space.nodes());
  for (const graph::PlacedLayer& placed : space.build_graph({space.shape().full, space.usual_numbers()}).layers) {
    if (placed.node >= 0) stages[placed.node] = placed.stage;
  }
  return stages;
}

}  // namespace

Frequencies count_choices(const space::Space& space, std::span<const space::Architecture> architectures,
                          const std::vector<space::Numbers>& combinations) {
  const auto stages = stage_of_nodes(space);
  Frequencies result{Distributions(space.variables(), std::vector<double>(1 + space.operations())),
                     {},
                     {std::vector<double>(combinations.size())}};
  for (int stage = 0; stage < space.shape().stages && !stages.empty(); ++stage)
    result.depths.emplace_back(1 + std::ranges::count(stages, stage));
  const double share = 1.0 / architectures.size();
  std::vector<int> depths;
  for (const space::Architecture& architecture : architectures) {
    const space::Choices& choices = architecture.choices;
    depths.assign(result.depths.size(), 0);
    for (int node = 0; node < space.variables(); ++node) {
      result.operations[node][1 + choices[node]] += share;
      if (!stages.empty() && choices[node] != space::empty_node) ++depths[stages[node]];
    }
    for (std::size_t stage = 0; stage < depths.size(); ++stage) result.depths[stage][depths[stage]] += share;
    result.numbers.front()[nearest_combination(combinations, architecture.numbers)] += share;
  }
  return result;
}

double total_variation(const Distributions& a, const Distributions& b) {
  double sum = 0;
  for (std::size_t row = 0; row < a.size(); ++row) {
    for (std::size_t at = 0; at < a[row].size(); ++at) sum += std::abs(a[row][at] - b.at(row).at(at)) / 2;
  }
  return a.empty() ? std::nan("") : sum / a.size();
}

std::size_t nearest_combination(const std::vector<space::Numbers>& combinations, const space::Numbers& numbers) {
  const auto gap = [&](const space::Numbers& known) {
    double sum = 0;
    for (std::size_t variable = 0; variable < known.size(); ++variable)
      sum += std::abs(known[variable] - numbers[variable]);
    return sum;
  };
  return std::ranges::min_element(combinations, {}, gap) - combinations.begin();
}

std::int64_t fingerprint_of(const space::Choices& choices) {
  return static_cast<std::int64_t>(fingerprint(
      {reinterpret_cast<const char*>(choices.data()), choices.size() * sizeof(space::Choices::value_type)}));
}

}  // namespace archcast::data
