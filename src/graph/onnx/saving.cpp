#include <onnx/defs/attr_proto_util.h>
#include <cstring>
#include <fstream>
#include <utility>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "graph/onnx/editing.hpp"
#include "graph/onnx/reader.hpp"

namespace archcast::graph {
namespace {

using StoreValues = std::function<void(const edit::Constant&, onnx::TensorProto&)>;

/// Shapes are computed from small tensors, so every reader must find those in the model's own file.
bool may_give_shapes(const edit::Constant& constant) {
  return constant.size() <= (constant.type == DataType::int64 ? limits::folded_elements : 2 * limits::array_depth);
}

void add_edited_node(onnx::GraphProto& graph, const edit::Node& node) {
  onnx::NodeProto& message = *graph.add_node();
  if (!message.ParseFromString(node.other_attributes))
    fail("the attributes of the node {} are damaged", excerpt(node.name));
  message.set_name(node.name);
  message.set_op_type(node.type);
  if (!node.domain.empty()) message.set_domain(node.domain);
  for (const std::string& name : node.inputs) message.add_input(name);
  for (const std::string& name : node.outputs) message.add_output(name);
  for (const auto& [name, attribute] : node.attributes)
    *message.add_attribute() =
        std::visit([&](const auto& value) { return onnx::MakeAttribute(name, value); }, attribute);
}

onnx::ModelProto message_of(const edit::Model& model, const StoreValues& store_large) {
  onnx::ModelProto message;
  if (!message.ParseFromString(model.shell)) fail("the model's interface is damaged");
  onnx::GraphProto& graph = *message.mutable_graph();
  const auto declared = std::exchange(*graph.mutable_output(), {});
  for (const std::string& name : model.outputs) {
    const auto found = std::ranges::find(declared, name, &onnx::ValueInfoProto::name);
    if (found != declared.end()) *graph.add_output() = *found;
    if (found == declared.end()) graph.add_output()->set_name(name);
  }
  for (const edit::Node& node : model.nodes) add_edited_node(graph, node);
  if (std::ranges::count(model.nodes, edit::runtime_domain, &edit::Node::domain) > 0 &&
      std::ranges::count(message.opset_import(), edit::runtime_domain, &onnx::OperatorSetIdProto::domain) == 0) {
    onnx::OperatorSetIdProto& opset = *message.add_opset_import();
    opset.set_domain(edit::runtime_domain);
    opset.set_version(1);
  }
  for (const auto& [name, constant] : model.constants) {
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(static_cast<int>(constant.type));
    for (const std::int64_t size : constant.shape) tensor.add_dims(size);
    may_give_shapes(constant) ? tensor.set_raw_data(constant.bytes()) : store_large(constant, tensor);
  }
  return message;
}

/// Appends a tensor's values to a file of external data.
void store_externally(std::ofstream& data, const Path& file, const edit::Constant& constant,
                      onnx::TensorProto& tensor) {
  constexpr std::streamoff alignment = 64;  // A runtime maps the file, and its kernels load whole vectors.
  const std::string bytes = constant.bytes();
  data << std::string((alignment - (data.tellp() % alignment)) % alignment, '\0');
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair("location", file.filename().string()),
                                   {"offset", std::to_string(data.tellp())},
                                   {"length", std::to_string(bytes.size())}}) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  if (!data.write(bytes.data(), std::ssize(bytes)).flush())
    fail("{} cannot be written: {}", file.string(), std::strerror(errno));
}

}  // namespace

void write_editable(const edit::Model& model, const Path& file, WeightPlace place) {
  constexpr double most_inside = 2e9;  // A protobuf message ends at 2 GiB.
  const Path data_file = file.string() + ".data";
  std::ofstream data;
  const bool is_beside = place == WeightPlace::beside || model.weight_bytes() > most_inside;
  if (is_beside) data.open(data_file, std::ios::binary);
  const onnx::ModelProto message = message_of(model, [&](const edit::Constant& constant, onnx::TensorProto& tensor) {
    is_beside ? store_externally(data, data_file, constant, tensor) : tensor.set_raw_data(constant.bytes());
  });
  std::ofstream stream(file, std::ios::binary);
  if (!message.SerializeToOstream(&stream) || !stream.flush())
    fail("{} cannot be written: {}", file.string(), std::strerror(errno));
}

Graph describe_editable(const edit::Model& model, const GivenInputs& given) {
  // As parse_model_without_weights() marks them.
  const onnx::ModelProto message = message_of(
      model, [](const edit::Constant& /*constant*/, onnx::TensorProto& tensor) { tensor.mutable_segment(); });
  return GraphReader(message, ".", given).read();
}

}  // namespace archcast::graph
