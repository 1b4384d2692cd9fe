// From float32 weights to integers.

#pragma once

#include "graph/edit/linear.hpp"

namespace archcast::graph::edit {

/// Weights as int8 in their own layout, with a scale for each output channel, or for each row of a table.
struct RoundedWeights {
  Constant integers;
  Constant scales;
  /// For each output: the bias, with what makes up for the mean error of rounding (Nagel et al., 2019).
  Constant bias;
};

struct RoundingInputs {
  std::optional<Constant> bias;
  std::optional<Constant> means;  ///< Of each input channel.
  /// If a dense layer's inputs lose their means and are multiplied by these, its weights and bias make up for both.
  std::optional<Constant> factors;
  /// If the bias is to become int32 at this scale times each channel's, the scales are kept large enough for that.
  float input_scale = 0;
};

RoundedWeights round_to_int8(const Linear& layer, const RoundingInputs& inputs);

/// A dense layer's weights as ONNX Runtime's MatMulNBits takes them.
struct PackedWeights {
  static constexpr std::int64_t block_size = 32;
  Constant nibbles;  ///< [outputs, blocks, 16]
  Constant scales;   ///< [outputs × blocks]
  Constant bias;
};

PackedWeights round_to_int4(const Linear& layer, const RoundingInputs& inputs);

}  // namespace archcast::graph::edit
