#pragma once

#include <onnx/onnx_pb.h>

#include <optional>

#include "graph/graph.hpp"

namespace archcast::graph {

/// It holds every int64 and every double exactly.
using Number = long double;
using Numbers = std::vector<Number>;

/// What is known of one tensor while a model is read.
struct Value {
  int data_type = onnx::TensorProto::FLOAT;
  Shape shape;
  std::optional<Numbers> numbers;  ///< Its elements in row-major order, if it is a small constant.
  bool guessed = false;            ///< Its shape comes from an operator that is not understood, and may be wrong.
};

/// A node's inputs, with null for one that is left out.
using Operands = std::vector<const Value*>;

/// Null if there is none at that position.
inline const Value* operand(const Operands& inputs, std::size_t position) {
  return position < inputs.size() ? inputs[position] : nullptr;
}

/// Its one element, if that is known. The value may be null.
inline std::optional<Number> single_number(const Value* value) {
  return value != nullptr && value->numbers && value->numbers->size() == 1 ? std::optional(value->numbers->front())
                                                                           : std::nullopt;
}

/// The elements of a small tensor whose values are in the message. Nothing for any other.
std::optional<Numbers> read_numbers(const onnx::TensorProto& tensor);
std::optional<Numbers> read_numbers(const Array& array);

/// The message for a value that has its numbers.
onnx::TensorProto to_tensor(const Value& value);

/// The number as a tensor of this type would hold it.
Number round_to(int data_type, Number number);
/// Rounds toward zero, and gives the nearest that fits for what does not.
std::int64_t to_integer(Number number);

}  // namespace archcast::graph
