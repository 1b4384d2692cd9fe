// Exporters compute paddings and target shapes with small tensors, and ONNX's shape inference does not follow most of
// that arithmetic. So archcast works those tensors out, and hands them to the inference as constants.
#pragma once

#include "graph/onnx/value.hpp"

namespace archcast::graph {

/// The elements of the node's output at position `output`, whose type and shape are those of `results[output]`.
/// Nothing if an input's elements are not known, or if the operator is not one that computes shapes.
std::optional<Numbers> fold(const onnx::NodeProto& node, const Operands& inputs, const std::vector<Value>& results,
                            std::size_t output);

}  // namespace archcast::graph
