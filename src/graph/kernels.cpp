#include "graph/kernels.hpp"

#include <algorithm>
#include <cmath>

#include "graph/operators.hpp"

namespace archcast::graph {
namespace {

/// A runtime packs constant matrices ahead of time, and its profile then leaves them out.
std::vector<Shape> with_matrix(std::vector<Shape> inputs, const Shape& output) {
  if (inputs.size() < 2 || inputs[1].size() < 2) inputs = {inputs.front(), {inputs.front().back(), output.back()}};
  return inputs;
}

/// The same goes for a recurrent operator's two matrices. Its first output is [steps, directions, batch, hidden], or
/// lacks the steps.
std::vector<Shape> with_recurrent_matrices(std::string_view type, const Shape& input, const Shape& output) {
  const std::int64_t directions = output.size() > 2 ? output[output.size() - 3] : 1;
  const std::int64_t gates = type == "LSTM" ? 4 : (type == "GRU" ? 3 : 1);
  return {input, {directions, gates * output.back(), input.back()}, {directions, gates * output.back(), output.back()}};
}

}  // namespace

std::optional<Graph> graph_of(const Kernel& kernel) {
  const StandardForm form = standard_form(kernel.type);
  const auto is_blank = [](const std::vector<Shape>& shapes) {
    return shapes.empty() || count_elements(shapes.front()) == 0 || shapes.front().empty();
  };
  if (!is_known_operator(form.type) || kernel.type.starts_with("Reorder") || is_blank(kernel.inputs) ||
      is_blank(kernel.outputs))
    return std::nullopt;
  std::vector<Shape> inputs = kernel.inputs;
  // The scales and zero points of a quantised kernel are no operands.
  if (!form.inputs.empty())
    inputs.erase(std::remove_if(inputs.begin() + 1, inputs.end(), [](const Shape& shape) { return shape.size() < 2; }),
                 inputs.end());
  const Shape& output = kernel.outputs.front();
  const bool is_matrix_product = form.type == "MatMul" || form.type == "Gemm";
  const bool is_convolution = form.type.starts_with("Conv");
  if (is_matrix_product) inputs = with_matrix(inputs, output);
  const bool is_recurrent = form.type == "LSTM" || form.type == "GRU" || form.type == "RNN";
  if (is_recurrent) inputs = with_recurrent_matrices(form.type, inputs.front(), output);

  Operator op{.name = kernel.name, .type = std::string(form.type), .kernel = kernel.window};
  const Shape& image = inputs.front();
  if (is_convolution) {
    if (inputs.size() < 2 || image.size() < 3 || inputs[1].size() != image.size() || output.size() != image.size() ||
        count_elements(inputs[1]) == 0)
      return std::nullopt;
    op.kernel.assign(inputs[1].begin() + 2, inputs[1].end());
    op.groups = std::max<std::int64_t>(1, (form.type == "Conv" ? image : output)[1] / inputs[1][1]);
  }
  if (is_convolution || form.type.ends_with("Pool"))
    op.stride = kernel.stride > 0
                    ? kernel.stride
                    : std::max<std::int64_t>(
                          1, std::llround(static_cast<double>(image.back()) / static_cast<double>(output.back())));
  if (form.type.starts_with("Global")) op.stride = 1;

  Graph network;
  for (const Shape& shape : inputs) {
    const bool is_weight =
        !op.inputs.empty() && (shape.size() < 2 || is_recurrent ||
                               (op.inputs.size() == 1 && (is_convolution || (is_matrix_product && shape.size() == 2))));
    op.inputs.push_back(network.add(Tensor{.shape = shape, .type = kernel.element_type, .constant = is_weight}));
  }
  for (const Shape& shape : kernel.outputs)
    op.outputs.push_back(network.add(Tensor{.shape = shape, .type = kernel.element_type}));
  op.macs = count_macs(network, op);
  network.add(std::move(op));
  if (family_of(kind_of(network, network.operators.front())) == Family::product && network.macs() == 0)
    return std::nullopt;
  return network;
}

std::optional<Layer> layer_of(const Kernel& kernel) {
  const std::optional<Graph> network = graph_of(kernel);
  if (!network) return std::nullopt;
  const Operator& op = network->operators.front();
  const Shape& input = kernel.inputs.front();
  const Shape& output = kernel.outputs.front();
  if (count_elements(input) > 1e9 || count_elements(output) > 1e9 || op.stride > 1000) return std::nullopt;
  const auto size = [](std::int64_t value) { return static_cast<int>(value); };
  const Dtype dtype =
      !kernel.element_type.floating ? Dtype::int8 : (kernel.element_type.bits == 16 ? Dtype::float16 : Dtype::float32);
  if (kind_of(*network, op) == Kind::dense)
    return Layer{.op = Op::dense,
                 .batch = static_cast<int>(count_elements(output)) / size(output.back()),
                 .in_c = size(input.back()),
                 .out_c = size(output.back()),
                 .bias = true,
                 .dtype = dtype};
  if (input.size() != 4 || output.size() != 4) return std::nullopt;

  Layer layer{.batch = size(input[0]),
              .in_h = size(input[2]),
              .in_w = size(input[3]),
              .in_c = size(input[1]),
              .out_c = size(output[1]),
              .dtype = dtype};
  if (op.type == "GlobalAveragePool" && layer.in_c == layer.out_c) {
    layer.op = Op::global_pool;
    return layer;
  }
  if (op.type != "Conv" && op.type != "MaxPool" && op.type != "AveragePool") return std::nullopt;
  if (op.kernel.size() != 2 || op.kernel[0] != op.kernel[1] || op.kernel[0] < 1 || op.kernel[0] > 1000)
    return std::nullopt;
  layer.op = op.type == "Conv" ? Op::conv2d : (op.type == "MaxPool" ? Op::max_pool2d : Op::avg_pool2d);
  layer.kernel = size(op.kernel[0]);
  layer.stride = size(op.stride);
  layer.groups = size(op.groups);
  layer.bias = layer.has_weights();
  if (layer.in_c % layer.groups != 0 || layer.out_c % layer.groups != 0 ||
      (!layer.has_weights() && layer.in_c != layer.out_c))
    return std::nullopt;
  for (layer.padding = Layer::same; layer.padding <= layer.kernel; ++layer.padding) {
    if (layer.out_h() == output[2] && layer.out_w() == output[3]) return layer;
  }
  return std::nullopt;
}

}  // namespace archcast::graph
