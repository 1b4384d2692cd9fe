#include "measure/op_cases.hpp"
#include "nn/runnable.hpp"

namespace archcast {
namespace {

/// The layer that a case stands for, with only the fields that run_layer() reads.
Layer layer_of(const ArrayGroup& test) {
  static const std::map<std::string, std::string> aliases{
      {"linear", "dense"}, {"global_avg_pool", "global_pool"}, {"global_max_pool", "max_pool2d"}};
  const std::string& name = test.attributes.at("op");
  const auto* const op = std::ranges::find(op_names, aliases.contains(name) ? aliases.at(name) : name);
  if (op == op_names.end())
    return {
        .op = Op::activation,
        .activation = static_cast<Activation>(std::ranges::find(activation_names, name) - activation_names.begin())};
  return {.op = static_cast<Op>(op - op_names.begin()),
          .kernel = parameter(test, "kernel", parameter(test, "size", test.arrays.at("input0").shape.back())),
          .stride = parameter(test, "stride", 1),
          .padding = parameter(test, "padding"),
          .groups = parameter(test, "groups", 1),
          .dilation = parameter(test, "dilation", 1)};
}

Tensor run_case(const ArrayGroup& test, torch::Device device) {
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
    LayerGraph graph(static_cast<int>(inputs[0].size(2)), static_cast<int>(inputs[0].size(1)));
    graph.squeeze_excite(LayerGraph::image, static_cast<int>(weights.weight.size(0)));
    const std::array<LayerWeights, 4> all{{{}, weights, {tensor("weight2"), tensor("bias2")}, {}}};
    return RunnableNetwork(graph, [&](const Layer&, int id) { return all[id]; }).forward(inputs[0]);
  }
  const Layer layer = layer_of(test);
  if (layer.op == Op::concat && parameter(test, "axis") == 0) return torch::cat(inputs);  // no network joins batches
  if (layer.op == Op::lrn) weights.bias = inputs[0].new_full({}, parameter(test, "bias"));
  if (layer.op == Op::batch_norm)
    weights = fold_batch_norm(weights.weight, weights.bias, tensor("mean"), tensor("variance"));
  return run_layer(layer, weights, inputs);
}

}  // namespace

Array device_output(const ArrayGroup& test, const ComputeOptions& compute) {
  Tensor result = run_case(test, prepare_device(compute));
  if (test.arrays.at("input0").shape.size() == 2) result = result.flatten(1);
  return {result.sizes().vec(), to_vector(result)};
}

}  // namespace archcast
