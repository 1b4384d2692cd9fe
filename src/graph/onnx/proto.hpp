// Small helpers over ONNX's protobuf messages.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>

#include "graph/graph.hpp"

namespace archcast::graph {

/// Null if the node has no such attribute.
const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name);
std::int64_t int_attribute(const onnx::NodeProto& node, std::string_view name, std::int64_t fallback);
Shape ints_attribute(const onnx::NodeProto& node, std::string_view name);

/// Whether the node is of ONNX's own domain.
bool is_standard(const onnx::NodeProto& node);
/// Such as `the node "conv1" (Conv)`, for messages.
std::string describe_node(const onnx::NodeProto& node);

/// `data_type` is one of TensorProto's.
ElementType element_type(int data_type);
DataType data_type_of(int data_type);
void set_type(onnx::TypeProto& type, int data_type, const Shape& shape);

/// Calls `use` with each graph that is an attribute of the node, such as the branches of an If.
void for_each_subgraph(const onnx::NodeProto& node, const std::function<void(const onnx::GraphProto&)>& use);
/// Calls `use` with each initializer and constant of the graph and its subgraphs.
void for_each_tensor(onnx::GraphProto& graph, const std::function<void(onnx::TensorProto&)>& use);
/// The names that the node and its subgraphs read.
std::vector<std::string_view> names_read_by(const onnx::NodeProto& node);

}  // namespace archcast::graph
