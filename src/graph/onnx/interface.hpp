// A model's inputs: which are real, and what their sizes are.
#pragma once

#include <onnx/onnx_pb.h>
#include <unordered_set>
#include "graph/graph.hpp"
#include "graph/onnx/sizes.hpp"

namespace archcast::graph {

/// The inputs that stand for weights, in a model that was exported without its parameters.
std::unordered_set<std::string> weight_inputs(const onnx::GraphProto& graph);

/// A model's real inputs, with as many sizes fixed as the user's shapes fix.
struct FixedInputs {
  std::vector<const onnx::ValueInfoProto*> infos;
  std::vector<DeclaredInput> inputs;  ///< For each of those.
  NamedSizes named_sizes;
  InputShapes applied;  ///< Those of the user's shapes that named something, with the sizes that the file fixes.
  bool is_static = true;

  /// Throws a UserError if a size is still open, or no input has any element.
  void check_complete() const;
};

/// Throws a UserError if a given shape does not fit its input. The arrays of the `sample` give shapes too.
FixedInputs fix_inputs(const onnx::GraphProto& graph, InputShapes given, const Arrays* sample = nullptr);

/// The declared shape, with -1 for each size that is open and has no value among `named_sizes`.
Shape declared_shape(const onnx::TypeProto& type, const NamedSizes& named_sizes = {});

}  // namespace archcast::graph
