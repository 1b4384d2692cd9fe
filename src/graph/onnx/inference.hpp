#pragma once

#include "graph/onnx/value.hpp"

namespace archcast::graph {

/// Asks the onnx library for the types of a node's outputs. Any of their sizes may be open, and a type is empty if the
/// library does not know the operator. Throws a UserError if the node does not fit its inputs.
std::vector<onnx::TypeProto> infer_types(const onnx::NodeProto& node, const Operands& inputs, int opset);

/// The inputs in the order of the operator's standard_form(). `none` stands for one that is left out.
template <typename Input>
std::vector<Input> in_standard_order(const std::vector<int>& positions, const std::vector<Input>& inputs, Input none) {
  if (positions.empty()) return inputs;
  std::vector<Input> ordered;
  for (const int position : positions) ordered.push_back(position < inputs.size() ? inputs[position] : none);
  while (!ordered.empty() && ordered.back() == none) ordered.pop_back();
  return ordered;
}

}  // namespace archcast::graph
