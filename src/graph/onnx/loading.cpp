#include <onnx/version_converter/convert.h>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "graph/onnx/editing.hpp"
#include "graph/onnx/interface.hpp"
#include "graph/onnx/parsing.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/storage.hpp"
#include "graph/onnx/structure.hpp"
#include "graph/onnx/value.hpp"

namespace archcast::graph {
namespace {

[[noreturn]] void fail_without_weights() {
  fail(
      "its weights are absent, and this needs the trained ones; export it with them, and keep any external data "
      "beside it");
}

/// Turns Constant nodes that hold a tensor into initializers.
void hoist_constants(onnx::GraphProto& graph) {
  const auto is_hoisted = [&](onnx::NodeProto& node) {
    if (node.op_type() != "Constant" || node.attribute_size() != 1 || !node.attribute(0).has_t() ||
        node.output().empty())
      return false;
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.Swap(node.mutable_attribute(0)->mutable_t());
    tensor.set_name(node.output(0));
    return true;
  };
  graph.mutable_node()->erase(std::remove_if(graph.mutable_node()->begin(), graph.mutable_node()->end(), is_hoisted),
                              graph.mutable_node()->end());
}

/// Takes the values out of the tensor. Nothing if its type or encoding is a rare one.
std::optional<edit::Constant> take_values(onnx::TensorProto& tensor, TensorStorage& storage) {
  Array array{data_type_of(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()}};
  if (storage.of(tensor) == Storage::absent) fail_without_weights();
  if (std::ranges::any_of(array.shape, [](std::int64_t size) { return size < 0; }))
    fail("the tensor {} has a negative size", excerpt(tensor.name()));
  if (storage.of(tensor) == Storage::external) {
    const auto [file, offset] = storage.place_of(tensor);
    if (size_of(array.type) > 0) return edit::Constant::in_file(array.type, array.shape, file, offset);
    tensor = storage.loaded(tensor);
  }
  const auto bytes_in = [](const auto& field) {
    return std::string(reinterpret_cast<const char*>(field.data()), field.size() * sizeof(*field.data()));
  };
  if (size_of(array.type) == 0) return std::nullopt;
  if (tensor.has_raw_data()) {
    array.bytes.swap(*tensor.mutable_raw_data());
  } else if (array.type == DataType::float32) {
    array.bytes = bytes_in(tensor.float_data());
  } else if (array.type == DataType::int64 || array.type == DataType::int32) {
    array.bytes = array.type == DataType::int64 ? bytes_in(tensor.int64_data()) : bytes_in(tensor.int32_data());
  } else {
    return std::nullopt;
  }
  if (static_cast<double>(array.bytes.size()) != count_elements(array.shape) * static_cast<double>(size_of(array.type)))
    fail("the tensor {} has {} bytes, which do not fit its shape", excerpt(tensor.name()), array.bytes.size());
  return edit::Constant::of(std::move(array));
}

/// Moves the initializers with at least so many elements into the model. They stay declared, with no values.
void take_initializers(onnx::GraphProto& graph, TensorStorage& storage, double fewest, edit::Model& model) {
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    const bool is_small = count_elements({tensor.dims().begin(), tensor.dims().end()}) < fewest;
    if (is_small && storage.of(tensor) == Storage::external) tensor = storage.loaded(tensor);
    if (is_small || model.constants.contains(tensor.name())) continue;
    if (auto constant = take_values(tensor, storage)) {
      model.constants[tensor.name()] = std::move(*constant);
      tensor.clear_float_data();
      tensor.clear_external_data();
      tensor.clear_data_location();
    }
  }
}

void convert_old_opset(onnx::ModelProto& message) {
  constexpr int least_ir_version = 7;
  for (const onnx::OperatorSetIdProto& opset : message.opset_import()) {
    const std::int64_t version = opset.version();
    if ((!opset.domain().empty() && opset.domain() != "ai.onnx") || version >= edit::least_opset) continue;
    try {
      message.set_ir_version(std::max<std::int64_t>(message.ir_version(), least_ir_version));
      message = onnx::version_conversion::ConvertVersion(message, edit::least_opset);
    } catch (const std::exception& error) {
      fail("its opset {} could not be converted to {}; export it with that or a later one. ONNX says: {:.300}", version,
           edit::least_opset, error.what());
    }
    return;
  }
}

void load_subgraph_data(onnx::NodeProto& node, TensorStorage& storage) {
  const auto load = [&](onnx::TensorProto& tensor) {
    if (storage.of(tensor) == Storage::absent) fail_without_weights();
    if (storage.of(tensor) == Storage::external) tensor = storage.loaded(tensor);
  };
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_t()) load(*attribute.mutable_t());
    if (attribute.has_g()) for_each_tensor(*attribute.mutable_g(), load);
  }
}

edit::Node editable_node(const onnx::NodeProto& message, TensorStorage& storage) {
  edit::Node node{.name = message.name(),
                  .type = message.op_type(),
                  .inputs = {message.input().begin(), message.input().end()},
                  .outputs = {message.output().begin(), message.output().end()},
                  .domain = is_standard(message) ? "" : message.domain()};
  onnx::NodeProto others;
  for (const onnx::AttributeProto& attribute : message.attribute()) {
    using Kind = onnx::AttributeProto;
    if (attribute.type() == Kind::INT) {
      node.attributes[attribute.name()] = attribute.i();
    } else if (attribute.type() == Kind::FLOAT) {
      node.attributes[attribute.name()] = attribute.f();
    } else if (attribute.type() == Kind::STRING) {
      node.attributes[attribute.name()] = attribute.s();
    } else if (attribute.type() == Kind::INTS) {
      node.attributes[attribute.name()] = Shape(attribute.ints().begin(), attribute.ints().end());
    } else {
      *others.add_attribute() = attribute;
    }
  }
  load_subgraph_data(others, storage);
  node.other_attributes = others.SerializeAsString();
  for (const std::string_view name : names_read_by(others)) node.captured.emplace_back(name);
  for (onnx::AttributeProto& attribute : *others.mutable_attribute()) {
    if (auto values = attribute.has_t() ? take_values(*attribute.mutable_t(), storage) : std::nullopt)
      node.tensors[attribute.name()] = std::move(*values);
  }
  return node;
}

void take_nodes(const onnx::GraphProto& graph, TensorStorage& storage, edit::Model& model) {
  std::set<std::string> names{""};
  for (const onnx::NodeProto* message : running_order(graph)) {
    if (message->output().empty()) continue;
    edit::Node node = editable_node(*message, storage);
    const std::string& result = node.outputs.front();
    // PyTorch stores equal weights once, and passes them on through an Identity.
    if (node.type == "Identity" && model.constants.contains(node.input(0)) && !position(model.outputs, result)) {
      model.constants[result] = model.constants.at(node.input(0));
      continue;
    }
    while (!names.insert(node.name).second)
      node.name = fmt::format("{}_{}", node.name.empty() ? node.type : node.name, model.nodes.size());
    model.nodes.push_back(std::move(node));
  }
}

/// New names must pass those that an earlier shrinking left.
std::size_t highest_name_made(const edit::Model& model) {
  std::size_t highest = 0;
  const auto note = [&](const std::string& name) {
    const auto parts = split(name, '/');
    if (parts.size() > 2 && parts[0] == "archcast")
      highest = std::max<std::size_t>(highest, parse_integer(parts[1]).value_or(0));
  };
  for (const edit::Node& node : model.nodes) {
    note(node.name);
    std::ranges::for_each(node.inputs, note);
  }
  return highest;
}

}  // namespace

edit::Model read_editable(const Path& file) {
  onnx::ModelProto message = parse_model(file);
  TensorStorage storage(file);
  inline_functions(message);
  message.clear_functions();
  if (!weight_inputs(message.graph()).empty()) fail_without_weights();

  edit::Model model;
  hoist_constants(*message.mutable_graph());
  // The converter copies the model, and reads only small tensors.
  take_initializers(*message.mutable_graph(), storage, limits::folded_elements, model);
  convert_old_opset(message);
  onnx::GraphProto& graph = *message.mutable_graph();
  hoist_constants(graph);
  take_initializers(graph, storage, 0, model);

  std::set<std::string> stored;
  for (const onnx::TensorProto& tensor : graph.initializer()) stored.insert(tensor.name());
  const auto erase_from = [](auto& list, const auto& is_erased) {
    list.erase(std::remove_if(list.begin(), list.end(), is_erased), list.end());
  };
  erase_from(*graph.mutable_input(), [&](const onnx::ValueInfoProto& input) { return stored.contains(input.name()); });
  erase_from(*graph.mutable_initializer(),
             [&](const onnx::TensorProto& tensor) { return model.constants.contains(tensor.name()); });
  for (const onnx::ValueInfoProto& input : graph.input()) model.inputs.push_back(input.name());
  for (const onnx::ValueInfoProto& output : graph.output()) model.outputs.push_back(output.name());
  take_nodes(graph, storage, model);
  model.names_made = highest_name_made(model);
  graph.clear_node();
  graph.clear_value_info();  // Those shapes would be wrong in a subnet.
  model.shell = message.SerializeAsString();
  return model;
}

}  // namespace archcast::graph
