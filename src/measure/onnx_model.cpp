#include "measure/onnx_model.hpp"

#include "graph/onnx_files.hpp"

namespace archcast::measure {

OnnxModel OnnxModel::of(const graph::Graph& network, bool one_file, std::uint64_t seed) {
  OnnxModel model{network.file};
  for (const int id : network.inputs) model.inputs[network.tensors[id].name] = network.tensors[id].shape;
  if (!network.has_weights || (one_file && (!network.is_static || network.has_external_data)))
    model.bytes = graph::complete_onnx(network, seed);
  return model;
}

OnnxModel OnnxModel::of(const graph::LayerGraph& graph, int batch, std::uint64_t seed) {
  const graph::WeightedNetwork network = graph::with_random_weights(graph.layers(), batch, seed);
  return {{}, graph::write_onnx(network), {{"image", network.input}}};
}

}  // namespace archcast::measure
