#pragma once

#include "graph/edit/model.hpp"

namespace archcast::graph::edit {

/// A node with float32 weights: a MatMul or Gemm with a constant matrix, a convolution, or a table of embeddings.
struct Linear {
  enum class Kind : std::uint8_t { dense, convolution, table };
  Kind kind = Kind::dense;
  /// [inputs, outputs] for a dense layer, whatever its node holds. Otherwise as the node has them.
  Constant weights;
  int groups = 1;

  /// Nothing if the node is no such layer.
  static std::optional<Linear> of(const Model& model, const Wiring& wiring, const Node& node);

  bool is_convolution() const { return kind == Kind::convolution; }
  /// The axes of `weights`.
  int input_axis() const { return is_convolution() ? 1 : 0; }
  int output_axis() const { return is_convolution() ? 0 : 1; }
  std::int64_t inputs() const { return weights.shape[input_axis()] * groups; }
  std::int64_t outputs() const { return weights.shape[output_axis()]; }
  /// The axis of the channels in a tensor that it reads or writes. A negative one counts from the end.
  int channel_axis() const { return is_convolution() ? 1 : -1; }
};

/// Whether the tensor is the model's cache of keys or values, which is an input with further steps joined to it.
bool is_cache(const Model& model, const Wiring& wiring, const std::string& tensor);
/// Whether the node reads no values, but only sizes.
inline bool reads_only_sizes(const Node& node) { return node.type == "Shape" || node.type == "Size"; }

}  // namespace archcast::graph::edit
