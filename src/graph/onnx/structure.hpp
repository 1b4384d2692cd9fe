// What must be settled about a model before its nodes are visited one by one.
#pragma once

#include <onnx/onnx_pb.h>

#include <unordered_map>
#include <unordered_set>

#include "graph/graph.hpp"

namespace archcast::graph {

/// Replaces each call of one of the model's own functions with that function's nodes. Throws a UserError if a function
/// calls itself, or if the result would pass the limit on nodes.
void inline_functions(onnx::ModelProto& model);

/// The graph's nodes, in an order in which they can run. That is the file's if it will do. Throws a UserError that
/// names a node of any cycle.
std::vector<const onnx::NodeProto*> running_order(const onnx::GraphProto& graph);

/// The opset of the function that the node was written out from, or else `of_model`.
int opset_of(const onnx::NodeProto& node, int of_model);

}  // namespace archcast::graph
