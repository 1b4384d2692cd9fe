#include "space/features.hpp"

#include <algorithm>

#include "space/choice_layers.hpp"

namespace archcast::space {
namespace {

/// Adds a layer's costs to the row of `table` at `row`, from column `first` on.
void add_layer(SumTable& table, int row, int first, const graph::Layer& layer) {
  const auto add = [&](int kind, int side, double value) {
    const bool scales = table.levels > 1 && side > 1;
    const auto level = scales ? std::ranges::find(map_strides, probe_resolution / side) - map_strides.begin() : 0;
    table.weights[(((row * table.levels) + level) * table.columns) + first + kind] +=
        scales ? value / side / side : value;
  };
  graph::Costs costs;
  costs += layer;
  add(cost::macs, layer.out_h(), costs.macs);
  add(cost::parameters, 1, costs.parameters);
  add(cost::depthwise_macs, layer.out_h(), costs.depthwise_macs);
  if (costs.traffic == 0) return;
  // The image has no level of its own. Its traffic is the same for every architecture, and is counted at stride 2.
  add(cost::traffic, std::min(layer.in_h, probe_resolution / 2), layer.inputs());
  add(cost::traffic, layer.out_h(), layer.outputs());
  add(cost::traffic, 1, layer.weights());
}

}  // namespace

SumTable tally(const Space& space, std::string name, int columns, const std::function<double(int, int, int)>& weight,
               double offset) {
  SumTable table{.name = std::move(name), .columns = columns};
  for (int cell = 0; cell < space.nodes() * space.operations(); ++cell) {
    for (int column = 0; column < columns; ++column) {
      table.weights.push_back(weight(cell / space.operations(), cell % space.operations(), column));
    }
  }
  table.weights.insert(table.weights.end(), columns, offset);
  return table;
}

SumTable cost_sums(const Space& space, bool by_stage) {
  SumTable table{.name = by_stage ? "stage costs" : costs_table_name,
                 .columns = cost::columns * (by_stage ? space.shape().stages : 1),
                 .levels = space.has_resolution() ? static_cast<int>(map_strides.size()) : 1,
                 .logarithm = true,
                 .products = choice_products(space)};
  table.weights.resize(table.rows(space) * table.levels * table.columns);
  for_each_choice(space, [&](int row, const graph::PlacedLayer& placed) {
    if (!by_stage || placed.stage >= 0)
      add_layer(table, row, by_stage ? placed.stage * cost::columns : 0, placed.layer);
  });
  return table;
}

}  // namespace archcast::space
