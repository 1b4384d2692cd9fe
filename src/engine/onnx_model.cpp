#include "engine/onnx_model.hpp"

#include "core/error.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::engine {

namespace {

graph::Array array_for(const graph::Graph& graph, const graph::Tensor& input) {
  const auto filled = [&](const std::vector<double>& values) {
    return graph::Array::filled(input.data_type, input.shape, values);
  };
  if (graph.given_values.contains(input.name)) return filled(graph.given_values.at(input.name));
  if (graph.sample && graph.sample->contains(input.name)) return graph.sample->at(input.name);
  if (graph.fitting_values.contains(input.name)) return filled(graph.fitting_values.at(input.name));
  return graph::is_real(input.data_type) ? graph::Array::random(input.data_type, input.shape, 0, 1, 0) : filled({1});
}

}  // namespace

graph::Arrays inputs_for(const graph::Graph& graph) {
  graph::Arrays arrays;
  for (const int id : graph.inputs) {
    const graph::Tensor& input = graph.tensors[id];
    arrays[input.name] =
        with_place([&] { return "the input " + excerpt(input.name); }, [&] { return array_for(graph, input); });
  }
  return arrays;
}

OnnxModel OnnxModel::written(const graph::edit::Model& model, graph::WeightPlace place) {
  const auto folder = std::make_shared<const TemporaryFolder>();
  const Path file = folder->path() / "subnet.onnx";
  graph::save_model(model, file, place);
  return {.file = file, .folder = folder};
}

OnnxModel OnnxModel::of(const graph::Graph& graph, int batch, bool one_file, std::uint64_t seed) {
  if (graph.trained) {
    const OnnxModel stored = written(*graph.trained);
    OnnxModel model = of(graph.in_file(stored.file), batch, one_file, seed);
    model.folder = stored.folder;
    return model;
  }
  if (graph.file.empty()) {
    const graph::WeightedNetwork network = graph::with_random_weights(graph.layers, batch, seed);
    return {{},
            graph::write_onnx(network),
            {{"image", graph::Array::random(graph::DataType::float32, network.input, 0, 1, 0)}}};
  }
  if (!graph.deciding_inputs.empty()) throw UserError(graph.ask_for_values());
  OnnxModel model{.file = graph.file, .inputs = inputs_for(graph), .folder = graph.folder};
  if (!graph.has_weights || (one_file && (!graph.is_static || graph.has_external_data)))
    model.bytes = graph::complete_onnx(graph, seed);
  return model;
}

}  // namespace archcast::engine
