#pragma once

#include <unordered_map>

#include "graph/graph.hpp"

namespace archcast::graph {

/// A network that still has every tensor of its file, and operators that nothing needs.
struct TracedNetwork {
  Graph network;
  std::vector<int> stored;  ///< The constants that the file holds or declares, in place of computing them.
  std::unordered_map<int, std::vector<int>>
      computed_from;  ///< For each constant that a node gives, that node's inputs.
};

/// Keeps the operators that lead to an output, and their tensors. It also counts the parameters that those use.
Graph prune(TracedNetwork traced);

}  // namespace archcast::graph
