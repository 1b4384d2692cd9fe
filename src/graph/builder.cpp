#include "graph/builder.hpp"

#include <array>
#include "graph/weights.hpp"

namespace archcast::graph {
namespace {

/// ONNX's names, in the order of Op and of Activation.
constexpr std::array<const char*, op_names.size()> operator_types{
    "Conv",     "ConvTranspose",      "Gemm",    "MaxPool", "AveragePool", "GlobalAveragePool", "Concat", "Add", "Mul",
    "Identity", "BatchNormalization", "Softmax", "LRN"};
constexpr std::array<const char*, activation_names.size()> activation_types{
    "Identity",  "Relu", "Clip",  "HardSwish", "HardSigmoid", "Sigmoid", "Tanh",
    "LeakyRelu", "Elu",  "Swish", "Gelu",      "Abs",         "Sqrt"};

int add_tensor(Graph& graph, const Layer& layer, Shape shape, bool constant = false) {
  const ElementType type =
      layer.dtype == Dtype::float32 ? ElementType() : ElementType::named(dtype_names[static_cast<int>(layer.dtype)]);
  return graph.add(Tensor{.shape = std::move(shape), .type = type, .constant = constant});
}

/// Adds the layer's operator and its activation, which read the tensors `inputs`. Returns the tensor that they write.
int add_operators(Graph& graph, const Layer& layer, std::vector<int> inputs) {
  const auto add_result = [&] {
    return add_tensor(graph, layer,
                      layer.op == Op::dense ? Shape{layer.batch, layer.out_c}
                                            : Shape{layer.batch, layer.out_c, layer.out_h(), layer.out_w()});
  };
  int result = inputs.front();
  if (layer.op != Op::activation) {
    Operator op{.type = operator_types[static_cast<int>(layer.op)],
                .inputs = std::move(inputs),
                .stride = layer.stride,
                .dilation = layer.dilation,
                .groups = layer.groups,
                .macs = layer.macs()};
    if (layer.has_window()) op.kernel = {layer.kernel, layer.kernel};
    if (layer.has_weights()) {
      op.inputs.push_back(add_tensor(graph, layer, weight_shape(layer), true));
      const double biases = layer.bias || layer.batch_norm ? layer.out_c : 0;
      graph.weight_bytes += graph.tensors.back().bytes() + (biases * graph.tensors.back().type.bits / 8);
    }
    result = add_result();
    op.outputs = {result};
    graph.add(std::move(op));
  }
  graph.parameters += layer.parameters();
  if (layer.activation == Activation::none && layer.op != Op::activation) return result;
  const int activated = add_result();
  graph.add(Operator{
      .type = activation_types[static_cast<int>(layer.activation)], .inputs = {result}, .outputs = {activated}});
  return activated;
}

}  // namespace

GraphBuilder::GraphBuilder(int resolution, int channels)
    : image_{.op = Op::activation, .in_h = resolution, .in_w = resolution, .in_c = channels, .out_c = channels} {
  // A search builds thousands of graphs, and growing these would take a third of that time.
  constexpr std::size_t usual_layers = 128;
  graph_.layers.reserve(usual_layers);
  graph_.operators.reserve(2 * usual_layers);
  graph_.tensors.reserve(3 * usual_layers);
  graph_.inputs = {add_tensor(graph_, image_, {1, channels, resolution, resolution})};
}

void GraphBuilder::enter(int node, int stage) {
  node_ = node;
  stage_ = stage;
  ++block_;
}

int GraphBuilder::append(Layer layer, std::vector<int> inputs) {
  unsigned zeroed = 0;
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    if (inputs[at] < zeros_flag) continue;
    inputs[at] -= zeros_flag;
    zeroed |= 1U << at;
  }
  const Layer& source = layer_at(inputs.front());
  layer.in_h = source.out_h();
  layer.in_w = source.out_w();
  layer.in_c = source.out_c;
  if (layer.out_c == 0) layer.out_c = layer.in_c;

  std::vector<int> tensors;
  tensors.reserve(inputs.size() + 1);
  for (const int input : inputs)
    tensors.push_back(input == PlacedLayer::image ? graph_.inputs.front() : results_[input]);
  results_.push_back(add_operators(graph_, layer, std::move(tensors)));
  graph_.layers.push_back({layer, std::move(inputs), node_, stage_, block_, zeroed});
  return static_cast<int>(graph_.layers.size() - 1);
}

int GraphBuilder::conv_bn(int input, int channels, int kernel, int stride, Activation activation, int groups) {
  return append({.out_c = channels,
                 .kernel = kernel,
                 .stride = stride,
                 .padding = kernel / 2,
                 .groups = groups,
                 .batch_norm = true,
                 .activation = activation},
                {input});
}

int GraphBuilder::apply(Op op, const std::vector<int>& inputs, Activation activation) {
  return append({.op = op, .out_c = 0, .activation = activation}, inputs);
}

int GraphBuilder::squeeze_excite(int input, int squeezed) {
  int gate = apply(Op::global_pool, {input});
  gate = append({.out_c = squeezed, .bias = true, .activation = Activation::relu}, {gate});
  gate = append({.out_c = channels(input), .bias = true, .activation = Activation::hsigmoid}, {gate});
  return apply(Op::mul, {input, gate});
}

Graph GraphBuilder::finish() && {
  graph_.outputs = {results_.back()};
  return std::move(graph_);
}

Graph graph_of(std::span<const Layer> layers) {
  Graph graph;
  for (const Layer& layer : layers) {
    const Shape input{layer.batch, layer.op == Op::concat ? layer.out_c : layer.in_c, layer.in_h, layer.in_w};
    std::vector<int> inputs{add_tensor(graph, layer, input)};
    if (layer.op == Op::add) inputs.push_back(add_tensor(graph, layer, input));
    if (layer.op == Op::mul) inputs.push_back(add_tensor(graph, layer, {layer.batch, layer.in_c, 1, 1}));
    add_operators(graph, layer, std::move(inputs));
  }
  return graph;
}

std::vector<Layer> deployed_layers(const Graph& graph, int batch) {
  std::vector<Layer> layers;
  for (const PlacedLayer& placed : graph.layers) layers.emplace_back(placed.layer.deployed()).batch = batch;
  return layers;
}

}  // namespace archcast::graph
