// The operators that ONNX Runtime's optimiser and quantisers write, and that the onnx library does not know.
#pragma once

#include <onnx/onnx_pb.h>
#include "graph/onnx/value.hpp"

namespace archcast::graph {

/// For an operator that is several in one, nodes for those. Empty for any other.
std::vector<onnx::NodeProto> split_fused(const onnx::NodeProto& node);

/// The results of an operator that no plain one has the shapes of. Empty for any other. Throws a UserError if the node
/// does not fit its inputs.
std::vector<Value> infer_runtime_operator(const onnx::NodeProto& node, const Operands& inputs);

/// The type of the first result, where it is not that of the first input.
std::optional<int> result_type(const onnx::NodeProto& node, const Operands& inputs);

/// The inputs as the plain operator takes them, where the node has their axes in another order.
std::vector<Value> in_plain_layout(const onnx::NodeProto& node, const Operands& inputs);

bool has_channels_last(const onnx::NodeProto& node);

/// For a product whose weights are packed into bytes: their matrix, and the bits of each.
std::optional<std::pair<Shape, int>> packed_matrix(const onnx::NodeProto& node);

}  // namespace archcast::graph
