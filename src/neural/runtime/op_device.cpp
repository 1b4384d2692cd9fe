#include "measure/op_cases.hpp"
#include "neural/compute.hpp"
#include "neural/runtime/runnable.hpp"
#include "neural/runtime/torch_runtime.hpp"

namespace archcast::neural {
namespace {

/// The layer that a case stands for, with only the fields that run_layer() reads.
graph::Layer layer_of(const io::ArrayGroup& test) {
  static const std::map<std::string, std::string> aliases{
      {"linear", "dense"}, {"global_avg_pool", "global_pool"}, {"global_max_pool", "max_pool2d"}};
  const std::string& name = test.attributes.at("op");
  const auto* const op = std::ranges::find(graph::op_names, aliases.contains(name) ? aliases.at(name) : name);
  if (op == graph::op_names.end())
    return {.op = graph::Op::activation,
            .activation = static_cast<graph::Activation>(std::ranges::find(graph::activation_names, name) -
                                                         graph::activation_names.begin())};
  return {.op = static_cast<graph::Op>(op - graph::op_names.begin()),
          .kernel = measure::parameter(test, "kernel",
                                       measure::parameter(test, "size", test.arrays.at("input0").shape.back())),
          .stride = measure::parameter(test, "stride", 1),
          .padding = measure::parameter(test, "padding"),
          .groups = measure::parameter(test, "groups", 1),
          .dilation = measure::parameter(test, "dilation", 1)};
}

Tensor run_case(const io::ArrayGroup& test, torch::Device device) {
  const auto tensor = [&](const std::string& name) {
    const auto array = test.arrays.find(name);
    if (array == test.arrays.end()) return Tensor();
    const Tensor values = to_tensor(array->second.values, array->second.shape).to(device, torch::kFloat32);
    return values.dim() == 4 ? values.contiguous(torch::MemoryFormat::ChannelsLast) : values;
  };
  std::vector<Tensor> inputs;
  for (Tensor input; (input = tensor(fmt::format("input{}", inputs.size()))).defined();) {
    inputs.push_back(input.dim() == 2 ? input.unsqueeze(2).unsqueeze(3) : input);
  }
  LayerWeights weights{tensor("weight"), tensor("bias")};
  if (test.attributes.at("op") == "squeeze_excite") {
    graph::GraphBuilder graph(static_cast<int>(inputs[0].size(2)), static_cast<int>(inputs[0].size(1)));
    graph.squeeze_excite(graph::PlacedLayer::image, static_cast<int>(weights.weight.size(0)));
    const std::array<LayerWeights, 4> all{{{}, weights, {tensor("weight2"), tensor("bias2")}, {}}};
    return RunnableNetwork(std::move(graph).finish(), [&](const graph::Layer&, int id) { return all[id]; })
        .forward(inputs[0]);
  }
  const graph::Layer layer = layer_of(test);
  if (layer.op == graph::Op::concat && measure::parameter(test, "axis") == 0)
    return torch::cat(inputs);  // no network joins batches
  if (layer.op == graph::Op::lrn) weights.bias = inputs[0].new_full({}, measure::parameter(test, "bias"));
  if (layer.op == graph::Op::batch_norm)
    weights = fold_batch_norm(weights.weight, weights.bias, tensor("mean"), tensor("variance"));
  return run_layer(layer, weights, inputs);
}

}  // namespace

io::Array device_output(const io::ArrayGroup& test, const Runner& runner) {
  const ComputeScope scope(runner);
  Tensor result = run_case(test, scope.device());
  if (test.arrays.at("input0").shape.size() == 2) result = result.flatten(1);
  return {result.sizes().vec(), to_vector(result)};
}

}  // namespace archcast::neural
