#include "measure/onnx_model.hpp"

#include "graph/onnx_files.hpp"

namespace archcast::measure {

OnnxModel OnnxModel::of(const graph::Graph& graph, int batch, bool one_file, std::uint64_t seed) {
  if (graph.file.empty()) {
    const graph::WeightedNetwork network = graph::with_random_weights(graph.layers, batch, seed);
    return {{}, graph::write_onnx(network), {{"image", network.input}}};
  }
  OnnxModel model{graph.file};
  for (const int id : graph.inputs) model.inputs[graph.tensors[id].name] = graph.tensors[id].shape;
  if (!graph.has_weights || (one_file && (!graph.is_static || graph.has_external_data)))
    model.bytes = graph::complete_onnx(graph, seed);
  return model;
}

}  // namespace archcast::measure
