#pragma once

#include "graph/graph.hpp"
#include "graph/layer_graph.hpp"

namespace archcast::measure {

/// An ONNX model that a runtime can take as it is.
struct OnnxModel {
  Path file;          ///< The user's file, if it is of one.
  std::string bytes;  ///< Unless these are empty, they are what is run.
  std::map<std::string, graph::Shape> inputs;

  /// It gets seeded weights if its file lacks those. With `one_file`, its sizes and external data are written in too.
  static OnnxModel of(const graph::Graph& network, bool one_file, std::uint64_t seed);
  /// With random weights.
  static OnnxModel of(const graph::LayerGraph& graph, int batch, std::uint64_t seed);
};

}  // namespace archcast::measure
