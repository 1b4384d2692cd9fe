#include "space/choice_layers.hpp"

#include <map>
#include "core/error.hpp"

namespace archcast::space {

std::vector<std::vector<int>> choice_products(const Space& space) {
  std::vector<std::vector<int>> all;
  for (int node = 0; node < space.shape().cost_inputs.size(); ++node) {
    std::vector<int> deciding = space.shape().cost_inputs[node];
    deciding.insert(deciding.begin(), node);
    std::vector<std::vector<int>> products{{}};
    for (const int other : deciding) {
      for (const std::vector<int>& shorter : std::exchange(products, {})) {
        for (const int op : space.shape().choices[other]) {
          if (op != empty_node) products.emplace_back(shorter).push_back((other * space.operations()) + op);
        }
      }
    }
    all.insert(all.end(), products.begin(), products.end());
  }
  return all;
}

void for_each_choice(const Space& space, const std::function<void(int, const graph::PlacedLayer&)>& use) {
  space.check_layers();
  if (!space.shape().shared_arcs)
    fail("the layers of {} depend on each cell's edges, so they cannot all be listed; name a table of layers",
         space.name());
  const int resolution = space.has_resolution() ? probe_resolution : space.shape().fixed_resolution;
  const auto visit = [&](const Choices& choices, int node, int row) {
    for (const graph::PlacedLayer& placed : space.build_graph(space.at_resolution(choices, resolution)).layers) {
      if (placed.node == node) use(row, placed);
    }
  };
  if (const auto products = choice_products(space); !products.empty()) {
    visit(space.shape().full, -1, static_cast<int>(products.size()));
    for (int row = 0; row < products.size(); ++row) {
      Choices choices = space.shape().full;
      for (const int cell : products[row]) choices[cell / space.operations()] = cell % space.operations();
      visit(choices, products[row].front() / space.operations(), row);
    }
    return;
  }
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
