#include "graph/onnx/writing.hpp"

#include <onnx/defs/attr_proto_util.h>

#include <numbers>

#include <onnx/defs/parser.h>
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "graph/onnx/proto.hpp"

namespace archcast::graph {
namespace {

/// HardSwish needs this opset, and runtimes since 2021 take it.
constexpr int written_opset = 14;
constexpr int written_ir_version = 7;

using Attributes = std::vector<onnx::AttributeProto>;

onnx::AttributeProto integer(const char* name, std::int64_t value) { return onnx::MakeAttribute(name, value); }
onnx::AttributeProto pair_of(const char* name, std::int64_t value) {
  return onnx::MakeAttribute(name, Shape{value, value});
}
onnx::AttributeProto real(const char* name, float value) { return onnx::MakeAttribute(name, value); }

Attributes window_of(const Layer& layer) {
  Attributes attributes{pair_of("kernel_shape", layer.kernel), pair_of("strides", layer.stride)};
  if (layer.has_weights())
    attributes.insert(attributes.end(), {pair_of("dilations", layer.dilation), integer("group", layer.groups)});
  const int reach = (layer.dilation * (layer.kernel - 1)) + 1;
  const auto total = [&](int in, int out) {
    if (layer.padding != Layer::same) return 2 * layer.padding;
    return std::max(0,
                    layer.op == Op::conv_transpose2d ? reach - layer.stride : ((out - 1) * layer.stride) + reach - in);
  };
  const int rows = total(layer.in_h, layer.out_h());
  const int columns = total(layer.in_w, layer.out_w());
  attributes.push_back(
      onnx::MakeAttribute("pads", Shape{rows / 2, columns / 2, rows - (rows / 2), columns - (columns / 2)}));
  if (layer.op == Op::conv_transpose2d && layer.padding == Layer::same)
    attributes.push_back(pair_of("output_padding", std::max(0, layer.stride - reach)));
  return attributes;
}

class GraphWriter {
 public:
  explicit GraphWriter(onnx::GraphProto& graph) : graph_(graph) {}

  /// Adds the layer with its activation, and returns the name of its result.
  std::string add_layer(const Layer& layer, const WeightValues& weights, Strings inputs) {
    prefix_ = fmt::format("layer{}", layers_++);
    if (layer.op == Op::dense) inputs = {node("Flatten", inputs)};
    // The classifier may have another number of classes than its space gives it.
    Shape shape = weight_shape(layer);
    if (layer.op == Op::dense) shape.front() = std::ssize(weights.weight) / shape.back();
    if (layer.op == Op::batch_norm) shape = {layer.out_c, 1, 1};
    if (!weights.weight.empty()) inputs.push_back(constant(weights.weight, shape));
    if (!weights.bias.empty())
      inputs.push_back(constant(weights.bias, layer.op == Op::batch_norm ? shape : Shape{std::ssize(weights.bias)}));
    return activate(compute(layer, inputs), layer.activation);
  }

 private:
  std::string compute(const Layer& layer, const Strings& inputs) {
    switch (layer.op) {
      case Op::conv2d:
        return node("Conv", inputs, window_of(layer));
      case Op::conv_transpose2d:
        return node("ConvTranspose", inputs, window_of(layer));
      case Op::dense:
        return node("Gemm", inputs, {integer("transB", 1)});
      case Op::max_pool2d:
        return node("MaxPool", inputs, window_of(layer));
      case Op::avg_pool2d:
        return node("AveragePool", inputs, window_of(layer));
      case Op::global_pool:
        return node("GlobalAveragePool", inputs);
      case Op::concat:
        if (layer.out_c < layer.in_c) return first_channels(inputs.front(), layer.out_c);
        return node("Concat", inputs, {integer("axis", 1)});
      case Op::add:
        return inputs.size() == 1 ? node("Identity", inputs) : node("Add", inputs);
      case Op::mul:
        return node("Mul", {inputs.front(), inputs.back()});
      case Op::batch_norm:
        return node("Add", {node("Mul", {inputs[0], inputs[1]}), inputs[2]});
      case Op::softmax:
        return node("Softmax", inputs, {integer("axis", 1)});
      case Op::lrn:
        return node("LRN", inputs, {integer("size", layer.kernel)});
      case Op::activation:
        break;
    }
    return layer.activation == Activation::none ? node("Identity", inputs) : inputs.front();
  }

  std::string first_channels(const std::string& x, std::int64_t count) {
    const auto list_of = [&](std::int64_t value) {
      return node("Constant", {}, {onnx::MakeAttribute("value_ints", Shape{value})});
    };
    return node("Slice", {x, list_of(0), list_of(count), list_of(1)});  // The last three are the start, end and axis.
  }

  std::string activate(const std::string& x, Activation activation) {
    switch (activation) {
      case Activation::none:
        break;
      case Activation::relu:
        return node("Relu", {x});
      case Activation::relu6:
        return node("Clip", {x, scalar(0), scalar(6)});
      case Activation::hswish:
        return node("HardSwish", {x});
      case Activation::hsigmoid:
        return node("HardSigmoid", {x}, {real("alpha", 1.0F / 6), real("beta", 0.5F)});
      case Activation::sigmoid:
        return node("Sigmoid", {x});
      case Activation::tanh:
        return node("Tanh", {x});
      case Activation::leaky_relu:
        return node("LeakyRelu", {x});
      case Activation::elu:
        return node("Elu", {x});
      case Activation::swish:
        return node("Mul", {x, node("Sigmoid", {x})});
      case Activation::abs:
        return node("Abs", {x});
      case Activation::sqrt:
        return node("Sqrt", {x});
      case Activation::gelu: {
        const std::string erf = node("Erf", {node("Div", {x, scalar(std::numbers::sqrt2_v<float>)})});
        const std::string doubled = node("Mul", {x, node("Add", {erf, scalar(1)})});
        return node("Mul", {doubled, scalar(0.5F)});
      }
    }
    return x;
  }

  std::string node(const char* type, const Strings& inputs, const Attributes& attributes = {}) {
    onnx::NodeProto& added = *graph_.add_node();
    added.set_op_type(type);
    added.set_name(fmt::format("{}/{}_{}", prefix_, type, graph_.node_size()));
    added.mutable_input()->Add(inputs.begin(), inputs.end());
    added.mutable_attribute()->Add(attributes.begin(), attributes.end());
    added.add_output(added.name() + "_output");
    return added.output(0);
  }

  std::string constant(const std::vector<float>& values, const Shape& shape) {
    onnx::TensorProto& tensor = *graph_.add_initializer();
    tensor.set_name(fmt::format("{}/constant_{}", prefix_, graph_.initializer_size()));
    tensor.set_data_type(onnx::TensorProto::FLOAT);
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    tensor.set_raw_data(values.data(), values.size() * sizeof(float));
    return tensor.name();
  }

  std::string scalar(float value) { return constant({value}, {}); }

  onnx::GraphProto& graph_;
  std::string prefix_;
  int layers_ = 0;
};

void declare(onnx::ValueInfoProto& info, const char* name, const Shape& shape) {
  info.set_name(name);
  set_type(*info.mutable_type(), onnx::TensorProto::FLOAT, shape);
  if (shape.front() == 0)
    info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0)->set_dim_param("batch");
}

}  // namespace

std::string write_model(const WeightedNetwork& network) {
  onnx::ModelProto model;
  model.set_ir_version(written_ir_version);
  model.add_opset_import()->set_version(written_opset);
  model.set_producer_name("archcast");
  model.set_producer_version(version());
  for (const auto& [key, value] : network.metadata) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }

  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("network");
  GraphWriter writer(graph);
  Strings results;
  for (const PlacedLayer& placed : network.layers) {
    Strings inputs;
    for (const int input : placed.inputs) inputs.push_back(input == PlacedLayer::image ? "image" : results[input]);
    results.push_back(writer.add_layer(placed.layer, network.weights[results.size()], inputs));
  }
  graph.mutable_node()->rbegin()->set_output(0, "logits");

  const Layer& last = network.layers.back().layer;
  const std::int64_t batch = network.input.front();
  declare(*graph.add_input(), "image", network.input);
  declare(*graph.add_output(), "logits",
          last.op == Op::dense ? Shape{batch, std::ssize(network.weights.back().weight) / weight_shape(last).back()}
                               : Shape{batch, last.out_c, last.out_h(), last.out_w()});
  return model.SerializeAsString();
}

std::string model_from_text(const std::string& text) {
  onnx::ModelProto model;
  if (const auto status = onnx::OnnxParser::Parse(model, text.c_str()); !status.IsOK())
    throw std::logic_error(status.ErrorMessage());
  return model.SerializeAsString();
}

}  // namespace archcast::graph
