#include <algorithm>

#include "space/cell/cell_space.hpp"

namespace archcast::space {

/// A cell's nodes can be numbered in any order, so no trait is of one node.
std::vector<Trait> CellSpace::traits(const Architecture& architecture) const {
  const Cell cell = cell_of(architecture.choices);
  Trait operation{.name = "operation", .place = "node"};
  for (const int op : cell.operations) {
    if (op >= cell_ends) operation.choices.push_back({op, shape().operations[op]});
  }

  // For each node, the most and the fewest edges on a path to it from the input.
  std::vector<int> longest(cell.size(), 0);
  std::vector<int> shortest(cell.size(), cell.size());
  shortest.front() = 0;
  Arcs sorted = cell.arcs;
  std::ranges::sort(sorted);
  for (const auto& [from, to] : sorted) {
    longest[to] = std::max(longest[to], longest[from] + 1);
    shortest[to] = std::min(shortest[to], shortest[from] + 1);
  }
  return {operation,
          {"inner nodes", operation.choices.size()},
          {"edges", cell.arcs.size()},
          {"edges into the output", std::ranges::count(sorted, cell.size() - 1, &Arcs::value_type::second)},
          {"longest path", longest.back()},
          {"shortest path", shortest.back()}};
}

Sketch CellSpace::sketch(const Architecture& architecture) const {
  const Cell cell = cell_of(architecture.choices);
  Sketch sketch{.arcs = cell.arcs};
  for (const int op : cell.operations) sketch.nodes.push_back({shape().operations[op], op});
  return sketch;
}

}  // namespace archcast::space
