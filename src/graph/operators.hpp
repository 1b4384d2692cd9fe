// What archcast knows of ONNX's operators: what each is like, and what it costs.
#pragma once

#include <array>
#include <string_view>

#include "graph/graph.hpp"

namespace archcast::graph {

/// Operators of one kind take about the same time for the same sizes. Stored models depend on this order.
enum class Kind : std::uint8_t {
  conv,
  pointwise_conv,
  depthwise_conv,
  grouped_conv,
  transposed_conv,
  dense,   ///< A product with a matrix of weights.
  matmul,  ///< A product of two activations.
  einsum,
  recurrent,
  batch_norm,
  layer_norm,
  instance_norm,
  local_norm,
  softmax,
  relu,
  hard_activation,
  sigmoid,
  erf,
  gelu,
  transcendental,
  add,
  add_constant,
  multiply,
  multiply_constant,
  divide,
  select,
  cast,
  quantize,
  dequantize,
  max_pool,
  average_pool,
  global_pool,
  reduce,
  view,  ///< It gives the same elements another shape.
  transpose,
  concat,
  slice,
  gather,
  pad,
  resize,
  expand,
  unknown
};
inline constexpr std::size_t kind_count = static_cast<std::size_t>(Kind::unknown) + 1;
std::string_view name_of(Kind kind);

/// Kinds whose costs are alike, so that one that is seldom seen can borrow from the others.
enum class Family : std::uint8_t { product, normalisation, elementwise, reduction, movement, other };
Family family_of(Kind kind);

/// The plain operator of ONNX that a quantised or fused one computes, or that has its cost.
struct StandardForm {
  std::string_view type;
  /// Where that operator's inputs are among those of the other. Empty if they are in their own places.
  std::vector<int> inputs;
};
StandardForm standard_form(std::string_view type);
bool is_known_operator(std::string_view type);

Kind kind_of(const Graph& network, const Operator& op);

/// Whether it computes all of an attention: both products, and the softmax between them.
bool is_attention(const Operator& op);

/// The multiply-accumulates of a convolution, matrix product or recurrent operator, and 0 for any other.
/// `equation` is that of an Einsum.
double count_macs(const Graph& network, const Operator& op, std::string_view equation = {});

/// In bytes.
struct Traffic {
  double read = 0;  ///< Of activations.
  double written = 0;
  double weights = 0;
};
Traffic traffic_of(const Graph& network, const Operator& op);

}  // namespace archcast::graph
