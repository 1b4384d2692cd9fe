#pragma once

#include "graph/graph.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::engine {

/// An ONNX model that an engine can take as it is, and what it is called with.
struct OnnxModel {
  Path file;          ///< The user's file, if it is of one.
  std::string bytes;  ///< Unless these are empty, they are what is run.
  graph::Arrays inputs;
  std::shared_ptr<const TemporaryFolder> folder;  ///< It holds `file`, if that was written for this.

  /// In a temporary file, and with no inputs.
  static OnnxModel written(const graph::edit::Model& model, graph::WeightPlace place = graph::WeightPlace::beside);

  /// It gets seeded weights if its file lacks those. With `one_file`, its sizes and external data are written in too.
  /// A built graph gets the `batch` and random weights.
  static OnnxModel of(const graph::Graph& graph, int batch, bool one_file, std::uint64_t seed);
};

/// For each input of a file's graph: the user's values, or else those that fit it, or else seeded normal values for
/// reals and 1 for integers. That is a token in any vocabulary, and a mask that leaves nothing out.
graph::Arrays inputs_for(const graph::Graph& graph);

}  // namespace archcast::engine
