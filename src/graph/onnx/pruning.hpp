#pragma once

#include <unordered_map>

#include "graph/graph.hpp"

namespace archcast::graph {

/// A network that still has every tensor of its file, and operators that nothing needs.
struct TracedNetwork {
  Graph network;
  std::vector<int> stored;  ///< The constants that the file holds or declares, in place of computing them.
  std::unordered_map<int, std::vector<int>>
      computed_from;                         ///< For each constant that a node gives, that node's inputs.
  std::unordered_map<int, int> dequantised;  ///< For each result of a DequantizeLinear, its input.
  /// By operator, the tensors whose unknown values decide how much work follows from it.
  std::unordered_map<std::size_t, std::vector<int>> deciding;
};

/// Keeps the operators that lead to an output, and their tensors. It also counts the parameters that those use, and
/// finds the deciding inputs.
Graph prune(TracedNetwork traced);

}  // namespace archcast::graph
