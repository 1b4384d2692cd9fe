#include "graph/onnx/proto.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::graph {

const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

std::int64_t int_attribute(const onnx::NodeProto& node, std::string_view name, std::int64_t fallback) {
  const onnx::AttributeProto* attribute = find_attribute(node, name);
  return attribute != nullptr ? attribute->i() : fallback;
}

Shape ints_attribute(const onnx::NodeProto& node, std::string_view name) {
  const onnx::AttributeProto* attribute = find_attribute(node, name);
  return attribute != nullptr ? Shape(attribute->ints().begin(), attribute->ints().end()) : Shape();
}

bool is_standard(const onnx::NodeProto& node) { return node.domain().empty() || node.domain() == "ai.onnx"; }

std::string describe_node(const onnx::NodeProto& node) {
  const bool by_output = node.name().empty() && node.output_size() > 0;
  return fmt::format("the node {}{} ({:.60})", by_output ? "that writes " : "",
                     excerpt(by_output ? node.output(0) : node.name()), node.op_type());
}

ElementType element_type(int data_type) {
  static const std::vector<ElementType> types = [] {
    std::vector<ElementType> named;
    for (int type = 0; type < onnx::TensorProto::DataType_ARRAYSIZE; ++type)
      named.push_back(ElementType::named(onnx::TensorProto::DataType_Name(type)));
    return named;
  }();
  return data_type >= 0 && data_type < types.size() ? types[data_type] : ElementType();
}

DataType data_type_of(int data_type) { return static_cast<DataType>(std::clamp(data_type, 0, 255)); }

void set_type(onnx::TypeProto& type, int data_type, const Shape& shape) {
  onnx::TypeProto::Tensor& tensor = *type.mutable_tensor_type();
  tensor.set_elem_type(data_type);
  tensor.mutable_shape()->clear_dim();
  for (const std::int64_t size : shape) tensor.mutable_shape()->add_dim()->set_dim_value(size);
}

void for_each_subgraph(const onnx::NodeProto& node, const std::function<void(const onnx::GraphProto&)>& use) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) use(attribute.g());
    std::ranges::for_each(attribute.graphs(), use);
  }
}

void for_each_tensor(onnx::GraphProto& graph, const std::function<void(onnx::TensorProto&)>& use) {
  std::ranges::for_each(*graph.mutable_initializer(), use);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) use(*attribute.mutable_t());
      if (attribute.has_g()) for_each_tensor(*attribute.mutable_g(), use);
    }
  }
}

std::vector<std::string_view> names_read_by(const onnx::NodeProto& node) {
  std::vector<std::string_view> names(node.input().begin(), node.input().end());
  for_each_subgraph(node, [&](const onnx::GraphProto& graph) {
    // What a subgraph defines itself is not read from outside.
    std::unordered_set<std::string_view> own;
    for (const onnx::ValueInfoProto& input : graph.input()) own.insert(input.name());
    for (const onnx::TensorProto& initializer : graph.initializer()) own.insert(initializer.name());
    const auto read = [&](std::string_view name) {
      if (own.insert(name).second) names.push_back(name);
    };
    for (const onnx::NodeProto& inner : graph.node()) {
      std::ranges::for_each(names_read_by(inner), read);
      own.insert(inner.output().begin(), inner.output().end());
    }
    for (const onnx::ValueInfoProto& output : graph.output()) read(output.name());
  });
  std::erase(names, "");
  return names;
}

}  // namespace archcast::graph
