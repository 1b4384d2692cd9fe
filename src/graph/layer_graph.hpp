#pragma once

#include <memory>
#include <vector>

#include "graph/layer.hpp"

namespace archcast::graph {

/// A layer's place in its network.
struct PlacedLayer {
  Layer layer;
  std::vector<int> inputs;  ///< The layers that feed it, or LayerGraph::image.
  int node = -1;            ///< The row of the node matrix that chose it, or -1 if every architecture has it.
  int stage = -1;
  int block = 0;  ///< Layers that a block table measures together share a number.
};

struct Costs {
  double macs = 0;
  double parameters = 0;
  /// Elements that convolutions, dense layers and pools read and write. Element-wise layers are taken as fused.
  double traffic = 0;
  double depthwise_macs = 0;

  Costs& operator+=(const Layer& layer);
};

/// A network as a directed acyclic graph of layers. Each method adds a layer after `input`, works out its shapes and
/// returns its id. The last layer added is the output.
class LayerGraph {
 public:
  static constexpr int image = -1;

  LayerGraph(int resolution, int channels);
  ~LayerGraph();
  LayerGraph(LayerGraph&&) noexcept;

  /// Starts a block, and gives the node and stage of its layers.
  void enter(int node, int stage);

  /// `layer`, with its input shape taken from the first of `inputs`. An `out_c` of 0 keeps the channels.
  int append(Layer layer, const std::vector<int>& inputs);
  /// Padded by kernel / 2, and followed by a batch norm.
  int conv_bn(int input, int channels, int kernel, int stride, Activation activation, int groups = 1);
  int apply(Op op, const std::vector<int>& inputs, Activation activation = Activation::none);
  /// Scales each channel by a gate that is worked out from the means of all, through `squeezed` channels.
  int squeeze_excite(int input, int squeezed);

  int channels(int id) const;
  /// The side of the square input image.
  int resolution() const { return image_.in_h; }
  /// In an order in which they can run, which is that of their ids.
  std::vector<PlacedLayer> layers() const;
  Costs costs() const;
  /// For each layer, those whose output is not needed after it has run.
  std::vector<std::vector<int>> last_uses() const;

 private:
  struct Graph;
  std::unique_ptr<Graph> graph_;
  Layer image_;
  int node_ = -1;
  int stage_ = -1;
  int block_ = 0;
};

/// The graph's layers in order, as deployed at this batch.
std::vector<Layer> deployed_layers(const LayerGraph& graph, int batch);

}  // namespace archcast::graph
