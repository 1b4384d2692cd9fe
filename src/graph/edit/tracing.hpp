// Finds the tensors that must be cut together, by following a layer's input channels through the graph.

#pragma once

#include <set>

#include "graph/edit/observed.hpp"
#include "graph/edit/structure.hpp"

namespace archcast::graph::edit {

struct Trace {
  Group group;            ///< It has no units if the channels cannot be cut.
  std::set<int> nodes;    ///< Those that it passes through, or ends at.
  int obstacle = nobody;  ///< The node that prevents the cut, if one does.
};

/// The group of the layer's input channels, in the smallest units that every node on the way keeps apart. It may not
/// pass through the `barriers`.
Trace trace_inputs(const Observed& observed, int layer, const std::set<int>& barriers);

}  // namespace archcast::graph::edit
