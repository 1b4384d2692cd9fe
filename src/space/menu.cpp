#include "space/menu.hpp"

#include <map>

namespace archcast {

void for_each_choice(const Space& space, const std::function<void(int, const PlacedLayer&)>& use) {
  const int resolution = space.has_resolution() ? probe_resolution : space.shape().default_resolution;
  const auto visit = [&](const Ops& ops, int node, int row) {
    for (const PlacedLayer& placed : space.layer_graph({ops, resolution}).layers()) {
      if (placed.node == node) use(row, placed);
    }
  };
  visit(space.shape().full, -1, space.nodes() * space.operations());
  for (int node = 0; node < space.nodes(); ++node) {
    Ops ops = space.shape().full;
    for (const auto op : space.shape().choices[node]) {
      ops[node] = op;
      if (op != empty_node) visit(ops, node, (node * space.operations()) + op);
    }
  }
}

LayerMenu::LayerMenu(const Space& space) {
  std::map<Layer, int> known;
  int block = -1;
  for_each_choice(space, [&](int row, const PlacedLayer& placed) {
    const auto [entry, added] = known.try_emplace(placed.layer, layers_.size());
    if (added) {
      layers_.push_back(placed.layer);
      strides_.push_back(space.has_resolution() && placed.layer.in_h > 1 ? probe_resolution / placed.layer.in_h : 0);
    }
    if (std::exchange(block, placed.block) != placed.block || blocks_.back().row != row) blocks_.push_back({row});
    blocks_.back().layers.push_back(entry->second);
  });
}

std::vector<Layer> LayerMenu::layers(int resolution, int batch) const {
  std::vector<Layer> result = layers_;
  for (std::size_t index = 0; index < result.size(); ++index) {
    Layer& layer = result[index];
    layer.batch = batch;
    if (strides_[index] != 0) layer.in_h = layer.in_w = (resolution + strides_[index] - 1) / strides_[index];
    layer = layer.deployed();
  }
  return result;
}

}  // namespace archcast
