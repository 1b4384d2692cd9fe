#include "neural/torchscript/network_script.hpp"

#include <torch/csrc/jit/serialization/import.h>

#include <sstream>

#include "core/json.hpp"
#include "neural/runtime/runnable.hpp"
#include "neural/torchscript/script.hpp"

namespace archcast::neural {

std::string script_network(const graph::Graph& graph, const graph::WeightedNetwork& network) {
  RunnableNetwork runnable(graph, [&](const graph::Layer& layer, int id) -> LayerWeights {
    const auto& [weight, bias] = network.weights[id];
    if (weight.empty()) return {};
    // The classifier may have another number of classes than its space gives it.
    graph::Shape shape = graph::weight_shape(layer);
    shape.front() = -1;
    const auto format = shape.size() == 4 ? torch::MemoryFormat::ChannelsLast : torch::MemoryFormat::Contiguous;
    return {to_tensor(weight, shape).contiguous(format), bias.empty() ? Tensor() : to_tensor(bias)};
  });
  torch::jit::Module module = script_module("Subnet", runnable);
  trace_method(module, "forward", {torch::zeros({1, 3, graph.resolution(), graph.resolution()})},
               [&](const Tensors& images) { return runnable.forward(images.front()); });
  module.register_attribute("metadata", c10::StringType::get(), dump(network.metadata, -1));
  std::ostringstream bytes;
  module.save(bytes);
  return std::move(bytes).str();
}

Classifier load_scripted_network(const Path& file) {
  return
      [module = torch::jit::load(file.string())](const std::vector<float>& images, const graph::Shape& shape) mutable {
        return to_vector<float>(module.forward({to_tensor(images, shape)}).toTensor());
      };
}

}  // namespace archcast::neural
