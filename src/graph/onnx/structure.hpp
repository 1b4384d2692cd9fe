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

/// The inputs that stand for weights, in a model that was exported without its parameters.
std::unordered_set<std::string> weight_inputs(const onnx::GraphProto& graph);

/// A model's real inputs, with every size fixed.
struct FixedInputs {
  std::vector<std::pair<const onnx::ValueInfoProto*, Shape>> inputs;
  std::unordered_map<std::string, std::int64_t> named_sizes;  ///< The value of each size that has a name.
  InputShapes applied;                                        ///< Those of the user's shapes that named something.
  bool is_static = true;
};

/// Throws a UserError if a size is still open, or if a given shape does not fit its input.
FixedInputs fix_inputs(const onnx::GraphProto& graph, const InputShapes& given);

/// The declared shape, with -1 for each size that is open and has no value among `named_sizes`.
Shape declared_shape(const onnx::TypeProto& type,
                     const std::unordered_map<std::string, std::int64_t>& named_sizes = {});

}  // namespace archcast::graph
