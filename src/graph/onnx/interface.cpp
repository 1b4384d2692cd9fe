#include "graph/onnx/interface.hpp"

#include <algorithm>
#include "core/error.hpp"
#include "graph/onnx/proto.hpp"

namespace archcast::graph {

namespace {

bool is_float_and_static(const onnx::ValueInfoProto& input) {
  return element_type(input.type().tensor_type().elem_type()).floating && input.type().tensor_type().has_shape() &&
         std::ranges::count(declared_shape(input.type()), -1) == 0;
}

/// The inputs that have no initializer.
std::vector<const onnx::ValueInfoProto*> open_inputs(const onnx::GraphProto& graph) {
  std::unordered_set<std::string_view> initialised;
  for (const onnx::TensorProto& tensor : graph.initializer()) initialised.insert(tensor.name());
  std::vector<const onnx::ValueInfoProto*> inputs;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (!initialised.contains(input.name())) inputs.push_back(&input);
  }
  return inputs;
}

/// Such as "batch x 3 x ? x ?".
std::string describe_sizes(const onnx::TypeProto& type) {
  Strings sizes;
  for (const auto& size : type.tensor_type().shape().dim())
    sizes.push_back(size.dim_value() > 0 ? std::to_string(size.dim_value())
                                         : (size.dim_param().empty() ? "?" : fmt::format("{:.40}", size.dim_param())));
  return type.tensor_type().has_shape() ? join(sizes, " x ") : "not stated";
}

/// The given shape, but for the sizes that the file fixes. One shape may be given for a whole folder of models.
Shape apply_shape(const onnx::ValueInfoProto& input, Shape given, NamedSizes& named_sizes) {
  const onnx::TypeProto::Tensor& type = input.type().tensor_type();
  const auto refuse = [&](const char* reason) {
    fail("the input {} cannot be {}: its sizes are {}{}", excerpt(input.name()), format_shape(given),
         describe_sizes(input.type()), reason);
  };
  if (type.has_shape() && type.shape().dim_size() != given.size()) refuse("");
  for (int axis = 0; axis < type.shape().dim_size(); ++axis) {
    const auto& size = type.shape().dim(axis);
    if (size.dim_value() > 0) given[axis] = size.dim_value();
    // Some exporters call every open size "?", so that name ties none to another.
    if (size.dim_param().empty() || size.dim_param() == "?") continue;
    if (named_sizes.try_emplace(size.dim_param(), given[axis]).first->second != given[axis])
      refuse(", and another shape that was given has fixed some of those");
  }
  return given;
}

[[noreturn]] void fail_for_open_size(const onnx::ValueInfoProto& input, Shape shape) {
  const auto axis = static_cast<int>(std::ranges::find(shape, -1) - shape.begin());
  const std::string name = axis < shape.size() ? input.type().tensor_type().shape().dim(axis).dim_param() : "";
  Strings example;
  for (const std::int64_t size : shape) example.push_back(size > 0 ? std::to_string(size) : "N");
  fail(
      "the input {} has the dynamic size {} (its sizes are {}); fix it with {} {:.80}={}, or in a table's column "
      "input_shape",
      excerpt(input.name()), name.empty() ? fmt::format("on axis {}", axis) : excerpt(name),
      describe_sizes(input.type()), option_name("input-shape"), input.name(),
      shape.empty() ? "1x3x224x224" : join(example, "x"));
}

bool stores_a_matrix(const onnx::GraphProto& graph) {
  const auto is_matrix = [](const onnx::TensorProto& tensor) {
    return tensor.dims_size() > 1 && element_type(tensor.data_type()).floating;
  };
  // An exporter's own small tables, such as masks, are constants too. So only one that is used as weights counts.
  std::unordered_set<std::string_view> constants;
  for (const onnx::NodeProto& node : graph.node()) {
    const onnx::AttributeProto* value = node.op_type() == "Constant" ? find_attribute(node, "value") : nullptr;
    if (value != nullptr && is_matrix(value->t())) constants.insert(node.output().begin(), node.output().end());
  }
  return std::ranges::any_of(graph.initializer(), is_matrix) ||
         std::ranges::any_of(graph.node(), [&](const onnx::NodeProto& node) {
           return position({"Conv", "ConvTranspose", "Gemm", "MatMul", "LSTM", "GRU", "RNN"}, node.op_type()) &&
                  node.input_size() > 1 && constants.contains(node.input(1));
         });
}

}  // namespace

std::unordered_set<std::string> weight_inputs(const onnx::GraphProto& graph) {
  const auto inputs = open_inputs(graph);
  // A model that stores some of its weights takes its inputs as data, even one that it convolves with.
  if (inputs.size() < 2 || stores_a_matrix(graph)) return {};
  // Any input after the first of these operators is a weight.
  static const Strings weighted{
      "Conv", "ConvTranspose", "Gemm", "BatchNormalization", "LayerNormalization", "InstanceNormalization", "PRelu",
      "LSTM", "GRU",           "RNN"};
  std::unordered_set<std::string_view> surely_weights;
  std::unordered_set<std::string_view> surely_data;
  for (const onnx::NodeProto& node : graph.node()) {
    if (!position(weighted, node.op_type())) continue;
    // A recurrent operator's inputs after its bias are lengths and states.
    const bool recurrent = position({"LSTM", "GRU", "RNN"}, node.op_type()).has_value();
    for (int at = 0; at < node.input_size(); ++at)
      (at == 0 || (recurrent && at > 3) ? surely_data : surely_weights).insert(node.input(at));
  }
  if (std::ranges::none_of(inputs, [&](const auto* input) { return surely_weights.contains(input->name()); }))
    return {};

  // Such a model's biases and embeddings are inputs too. Exporters list the real inputs first.
  std::unordered_set<std::string> weights;
  const onnx::ValueInfoProto* first_unsure = nullptr;
  for (const onnx::ValueInfoProto* input : inputs) {
    if (!is_float_and_static(*input) || surely_data.contains(input->name())) continue;
    weights.insert(input->name());
    if (first_unsure == nullptr && !surely_weights.contains(input->name())) first_unsure = input;
  }
  if (first_unsure != nullptr && (first_unsure == inputs.front() || weights.size() == inputs.size()))
    weights.erase(first_unsure->name());
  return weights;
}

Shape declared_shape(const onnx::TypeProto& type, const NamedSizes& named_sizes) {
  Shape shape;
  for (const auto& size : type.tensor_type().shape().dim())
    shape.push_back(size.dim_value() > 0 ? size.dim_value()
                                         : evaluate_size(size.dim_param(), named_sizes).value_or(-1));
  return shape;
}

void FixedInputs::check_complete() const {
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const std::optional<Shape>& shape = inputs[at].shape;
    if (!shape || std::ranges::count(*shape, -1) > 0) fail_for_open_size(*infos[at], shape.value_or(Shape()));
  }
  if (std::ranges::all_of(inputs, [](const DeclaredInput& input) { return count_elements(input.shape.value()) == 0; }))
    fail("at these sizes, its inputs have no elements");
}

FixedInputs fix_inputs(const onnx::GraphProto& graph, InputShapes given, const Arrays* sample) {
  FixedInputs fixed{.infos = open_inputs(graph)};
  const auto weights = weight_inputs(graph);
  std::erase_if(fixed.infos, [&](const auto* input) { return weights.contains(input->name()); });
  if (fixed.infos.empty()) fail("it has no input");
  if (given.contains("") && fixed.infos.size() > 1)
    fail("it has {} inputs, so {} must name the one that it is for, as in {:.80}={}", fixed.infos.size(),
         option_name("input-shape"), fixed.infos.front()->name(), format_shape(given.at("")));

  for (const onnx::ValueInfoProto* input : fixed.infos) {
    if (!input->type().has_tensor_type()) fail("the input {} is not a tensor", excerpt(input->name()));
    const bool is_static =
        input->type().tensor_type().has_shape() && std::ranges::count(declared_shape(input->type()), -1) == 0;
    fixed.is_static = fixed.is_static && is_static;
    if (!is_static && sample != nullptr && sample->contains(input->name()) && !given.contains(""))
      given.try_emplace(input->name(), sample->at(input->name()).shape);
    for (const auto& size : input->type().tensor_type().shape().dim()) {
      const auto named = given.find(size.dim_param());
      if (size.dim_param().empty() || named == given.end() || named->second.size() != 1) continue;
      fixed.named_sizes[named->first] = named->second.front();
      fixed.applied.insert(*named);
    }
  }
  for (const onnx::ValueInfoProto* input : fixed.infos) {
    DeclaredInput& own =
        fixed.inputs.emplace_back(input->name(), data_type_of(input->type().tensor_type().elem_type()));
    if (const auto shape = given.find(given.contains(input->name()) ? input->name() : ""); shape != given.end())
      own.shape = fixed.applied[shape->first] = apply_shape(*input, shape->second, fixed.named_sizes);
  }
  for (std::size_t at = 0; at < fixed.inputs.size(); ++at) {
    const onnx::TypeProto& type = fixed.infos[at]->type();
    if (!fixed.inputs[at].shape && type.tensor_type().has_shape())
      fixed.inputs[at].shape = declared_shape(type, fixed.named_sizes);
  }
  return fixed;
}

}  // namespace archcast::graph
