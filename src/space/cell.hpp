#pragma once

// A cell is a directed acyclic graph with an operation on each node, one input and one output.

#include <boost/graph/adjacency_list.hpp>
#include <string_view>
#include <vector>

#include "space/space.hpp"

namespace archcast::space {

/// The first two operations of every space of cells. The user's follow them.
enum CellEnd : std::uint8_t { cell_input, cell_output, cell_ends };

using CellGraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS>;

struct Cell {
  Choices operations;  ///< For each node.
  Arcs arcs;

  int size() const { return static_cast<int>(operations.size()); }
  CellGraph graph() const { return {arcs.begin(), arcs.end(), operations.size()}; }
  /// The cell of the nodes in `order`, numbered in that order, with its arcs sorted.
  Cell renumbered(const std::vector<int>& order) const;

  bool operator==(const Cell&) const = default;
};

inline auto sources_of(const CellGraph& graph, std::size_t node) {
  return boost::make_iterator_range(boost::inv_adjacent_vertices(node, graph));
}
inline auto targets_of(const CellGraph& graph, std::size_t node) {
  return boost::make_iterator_range(boost::adjacent_vertices(node, graph));
}

/// The nodes that lie on a path from the input to the output, each after all that feed it. Empty if there is no such
/// path. Throws a UserError if the cell has a cycle.
std::vector<int> live_nodes(const Cell& cell);

/// One numbering for all cells that differ only in theirs. Every arc of `cell` must lead to a later node, and so does
/// every arc of the result.
Cell canonical(const Cell& cell);

/// A cell as a table spells it, with its operations still as names.
struct SpelledCell {
  Strings operations;
  Arcs arcs;

  /// Reads `input a b output|0>1 0>2 1>3 2>3`, or a dict of `ops` and `matrix`. Throws a UserError otherwise.
  static SpelledCell parse(std::string_view text);
  /// Whether the text is meant to be one of those.
  static bool recognises(std::string_view text);
};

}  // namespace archcast::space
