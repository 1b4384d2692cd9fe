#include "graph/onnx/structure.hpp"

#include <onnx/inliner/inliner.h>

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <numeric>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "graph/onnx/proto.hpp"

namespace archcast::graph {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Counts nodes as they would be with every function written out, and stops at the limit.
class NodeCounter {
 public:
  explicit NodeCounter(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions())
      functions_[{function.domain(), function.name(), function.overload()}] = &function;
  }

  void count(const Nodes& nodes, std::size_t depth = 0) {
    if (depth > limits::json_depth) fail("its functions call themselves, or are nested too deeply");
    for (const onnx::NodeProto& node : nodes) {
      if (++total_ > limits::graph_nodes) fail("it has over {} nodes, which is the limit", limits::graph_nodes);
      for_each_subgraph(node, [&](const onnx::GraphProto& graph) { count(graph.node(), depth + 1); });
      const auto called = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (called != functions_.end()) count(called->second->node(), depth + 1);
    }
  }

 private:
  std::map<std::array<std::string_view, 3>, const onnx::FunctionProto*> functions_;
  std::size_t total_ = 0;
};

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

void apply_shape(const onnx::ValueInfoProto& input, const Shape& given, FixedInputs& fixed) {
  const onnx::TypeProto::Tensor& type = input.type().tensor_type();
  const Shape declared = declared_shape(input.type(), fixed.named_sizes);
  const auto allows = [](std::int64_t own, std::int64_t wanted) { return own < 0 || own == wanted; };
  if (type.has_shape() && !std::ranges::equal(declared, given, allows))
    fail("the input {} cannot be {}: its sizes are {}{}", excerpt(input.name()), format_shape(given),
         describe_sizes(input.type()),
         declared == declared_shape(input.type()) ? "" : ", and another shape that was given has fixed some of those");
  for (int axis = 0; axis < type.shape().dim_size(); ++axis) {
    // Some exporters call every open size "?", so that name ties none to another.
    const std::string& name = type.shape().dim(axis).dim_param();
    if (!name.empty() && name != "?") fixed.named_sizes[name] = given[axis];
  }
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

}  // namespace

void inline_functions(onnx::ModelProto& model) {
  NodeCounter(model).count(model.graph().node());
  if (model.functions().empty()) return;
  try {
    onnx::inliner::InlineLocalFunctions(model);
  } catch (const std::runtime_error& error) {
    fail("its functions are damaged: {:.300}", error.what());
  }
}

std::vector<const onnx::NodeProto*> running_order(const onnx::GraphProto& graph) {
  std::unordered_map<std::string_view, int> writer;
  for (int at = 0; at < graph.node_size(); ++at) {
    for (const std::string& output : graph.node(at).output()) {
      if (!output.empty() && !writer.try_emplace(output, at).second)
        fail("{} writes {}, which another node writes too", describe_node(graph.node(at)), excerpt(output));
    }
  }
  // Each node points to those that it needs, so components are numbered in an order in which they can run.
  boost::adjacency_list<> needs(graph.node_size());
  bool in_order = true;
  for (int at = 0; at < graph.node_size(); ++at) {
    for (const std::string_view name : names_read_by(graph.node(at))) {
      const auto source = writer.find(name);
      if (source == writer.end()) continue;
      if (source->second == at) fail("the graph has a cycle: {} reads its own output", describe_node(graph.node(at)));
      boost::add_edge(at, source->second, needs);
      in_order = in_order && source->second < at;
    }
  }
  std::vector<int> step(graph.node_size());
  std::iota(step.begin(), step.end(), 0);
  if (!in_order) boost::strong_components(needs, step.data());

  std::vector<const onnx::NodeProto*> order(graph.node_size());
  for (int at = 0; at < graph.node_size(); ++at) {
    if (const onnx::NodeProto* other = std::exchange(order[step[at]], &graph.node(at)))
      fail("the graph has a cycle through {} and {}", describe_node(*other), describe_node(graph.node(at)));
  }
  return order;
}

std::unordered_set<std::string> weight_inputs(const onnx::GraphProto& graph) {
  const auto inputs = open_inputs(graph);
  // A model that stores some of its weights takes its inputs as data, even one that it convolves with.
  const auto is_weight = [](const onnx::TensorProto& tensor) {
    return tensor.dims_size() > 1 && element_type(tensor.data_type()).floating;
  };
  if (inputs.size() < 2 || std::ranges::any_of(graph.initializer(), is_weight)) return {};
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

Shape declared_shape(const onnx::TypeProto& type, const std::unordered_map<std::string, std::int64_t>& named_sizes) {
  Shape shape;
  for (const auto& size : type.tensor_type().shape().dim()) {
    const auto named = named_sizes.find(size.dim_param());
    shape.push_back(size.dim_value() > 0 ? size.dim_value() : (named == named_sizes.end() ? -1 : named->second));
  }
  return shape;
}

FixedInputs fix_inputs(const onnx::GraphProto& graph, const InputShapes& given) {
  auto inputs = open_inputs(graph);
  const auto weights = weight_inputs(graph);
  std::erase_if(inputs, [&](const auto* input) { return weights.contains(input->name()); });
  if (inputs.empty()) fail("it has no input");
  if (given.contains("") && inputs.size() > 1)
    fail("it has {} inputs, so {} must name the one that it is for, as in {:.80}={}", inputs.size(),
         option_name("input-shape"), inputs.front()->name(), format_shape(given.at("")));

  FixedInputs fixed;
  for (const onnx::ValueInfoProto* input : inputs) {
    if (!input->type().has_tensor_type()) fail("the input {} is not a tensor", excerpt(input->name()));
    for (const auto& size : input->type().tensor_type().shape().dim()) {
      const auto named = given.find(size.dim_param());
      if (size.dim_param().empty() || named == given.end() || named->second.size() != 1) continue;
      fixed.named_sizes[named->first] = named->second.front();
      fixed.applied.insert(*named);
    }
  }
  const auto given_for = [&](const onnx::ValueInfoProto& input) {
    return given.find(given.contains(input.name()) ? input.name() : "");
  };
  for (const onnx::ValueInfoProto* input : inputs) {
    if (given_for(*input) == given.end()) continue;
    apply_shape(*input, given_for(*input)->second, fixed);
    fixed.applied.insert(*given_for(*input));
  }
  for (const onnx::ValueInfoProto* input : inputs) {
    const bool stated = input->type().tensor_type().has_shape();
    const bool is_given = given_for(*input) != given.end();
    const Shape shape = is_given ? given_for(*input)->second : declared_shape(input->type(), fixed.named_sizes);
    if ((!stated && !is_given) || std::ranges::count(shape, -1) > 0) fail_for_open_size(*input, shape);
    fixed.is_static = fixed.is_static && stated && shape == declared_shape(input->type());
    fixed.inputs.emplace_back(input, shape);
  }
  return fixed;
}

}  // namespace archcast::graph
