#pragma once

#include "graph/builder.hpp"
#include "graph/graph.hpp"

namespace archcast::measure {

/// An ONNX model that a runtime can take as it is.
struct OnnxModel {
  Path file;          ///< The user's file, if it is of one.
  std::string bytes;  ///< Unless these are empty, they are what is run.
  std::map<std::string, graph::Shape> inputs;

  /// It gets seeded weights if its file lacks those. With `one_file`, its sizes and external data are written in too.
  /// A built graph gets the `batch` and random weights.
  static OnnxModel of(const graph::Graph& graph, int batch, bool one_file, std::uint64_t seed);
};

}  // namespace archcast::measure
