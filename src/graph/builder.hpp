#pragma once

#include <span>
#include <vector>
#include "graph/graph.hpp"

namespace archcast::graph {

/// Builds the graph of an image network at a batch of 1. Each method adds a layer after `input`, works out its shapes
/// and returns its id. The last layer added is the output. A batch norm is folded into the operator before it.
class GraphBuilder {
 public:
  GraphBuilder(int resolution, int channels);

  /// Starts a block, and gives the node and stage of its layers.
  void enter(int node, int stage);

  /// `layer`, with its input shape taken from the first of `inputs`. An `out_c` of 0 keeps the channels.
  int append(Layer layer, std::vector<int> inputs);
  /// Padded by kernel / 2, and followed by a batch norm.
  int conv_bn(int input, int channels, int kernel, int stride, Activation activation, int groups = 1);
  int apply(Op op, const std::vector<int>& inputs, Activation activation = Activation::none);
  /// Scales each channel by a gate that is worked out from the means of all, through `squeezed` channels.
  int squeeze_excite(int input, int squeezed);

  /// An id that stands for zeros in the shape of this one's result.
  static int zeros_like(int id) { return id | zeros_flag; }

  int channels(int id) const { return layer_at(id).out_c; }

  Graph finish() &&;

 private:
  static constexpr int zeros_flag = 1 << 30;
  const Layer& layer_at(int id) const {
    return id == PlacedLayer::image ? image_ : graph_.layers[id & ~zeros_flag].layer;
  }

  Graph graph_;
  Layer image_;               ///< A layer whose output is shaped like the image.
  std::vector<int> results_;  ///< The tensor that each layer writes.
  int node_ = -1;
  int stage_ = -1;
  int block_ = 0;
};

/// The graph of a list of layers. A list does not say how they are connected, so they are not.
Graph graph_of(std::span<const Layer> layers);

/// A built graph's layers in order, as deployed at this batch.
std::vector<Layer> deployed_layers(const Graph& graph, int batch);

}  // namespace archcast::graph
