// The features that any graph has, whichever space it is of. Stored models rely on their order.
//
// They are of its live operators: those that lie on a path from an input to an output. They are its costs, in all, by
// kind of operator and by stage; the number of its paths; and for each kind, how many operators it has, and how many
// lie along a path at the least, on average and at the most. The last follow GRAF (Kadlecová et al., 2024).
#pragma once

#include <array>
#include <vector>

#include "graph/graph.hpp"
#include "space/space.hpp"

namespace archcast::space {

/// The first features are the logarithms of these.
inline constexpr std::array graph_cost_names{"live MACs", "live parameters", "live bytes of traffic"};

const std::vector<FeatureGroup>& any_graph_groups();
std::vector<float> any_graph_features(const graph::Graph& graph);

/// A graph as the graph encoder reads it. Its live operators are cut, in their order, into at most `nodes` runs with
/// equally many products. An empty node is a row of zeros.
struct GraphOutline {
  static constexpr int nodes = 32;
  static constexpr int columns = 16;  ///< The log count of each kind of operator, the share of the MACs, and a 1.
  static constexpr int size = nodes * (columns + nodes);
  /// [nodes, columns], followed by the adjacency matrix [nodes, nodes].
  static std::vector<float> of(const graph::Graph& graph);
};

}  // namespace archcast::space
