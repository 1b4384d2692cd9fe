#include "space/choice_layers.hpp"

#include <map>

namespace archcast::space {

void for_each_choice(const Space& space, const std::function<void(int, const graph::PlacedLayer&)>& use) {
  const int resolution = space.has_resolution() ? probe_resolution : space.shape().fixed_resolution;
  const auto visit = [&](const Choices& choices, int node, int row) {
    for (const graph::PlacedLayer& placed : space.layer_graph(space.at_resolution(choices, resolution)).layers()) {
      if (placed.node == node) use(row, placed);
    }
  };
  visit(space.shape().full, -1, space.nodes() * space.operations());
  for (int node = 0; node < space.nodes(); ++node) {
    Choices choices = space.shape().full;
    for (const auto op : space.shape().choices[node]) {
      choices[node] = op;
      if (op != empty_node) visit(choices, node, (node * space.operations()) + op);
    }
  }
}

ChoiceLayers::ChoiceLayers(const Space& space) {
  std::map<graph::Layer, int> known;
  int block = -1;
  for_each_choice(space, [&](int row, const graph::PlacedLayer& placed) {
    const auto [entry, added] = known.try_emplace(placed.layer, layers_.size());
    if (added) {
      layers_.push_back(placed.layer);
      strides_.push_back(space.has_resolution() && placed.layer.in_h > 1 ? probe_resolution / placed.layer.in_h : 0);
    }
    if (std::exchange(block, placed.block) != placed.block || blocks_.back().row != row) blocks_.push_back({row});
    blocks_.back().layers.push_back(entry->second);
  });
}

std::vector<graph::Layer> ChoiceLayers::layers(int resolution, int batch) const {
  std::vector<graph::Layer> result = layers_;
  for (std::size_t index = 0; index < result.size(); ++index) {
    graph::Layer& layer = result[index];
    layer.batch = batch;
    if (strides_[index] != 0) layer.in_h = layer.in_w = (resolution + strides_[index] - 1) / strides_[index];
    layer = layer.deployed();
  }
  return result;
}

}  // namespace archcast::space
