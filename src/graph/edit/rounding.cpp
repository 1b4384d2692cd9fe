#include "graph/edit/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <limits>

namespace archcast::graph::edit {
namespace {

/// Without VNNI, x86 adds two products of bytes in 16 bits, and 2 × 255 × 64 is the most that fits. So weights keep
/// to 7 bits, and the file gives the same results on every processor. Tables and depthwise kernels add none.
constexpr float largest_multiplied = 63;
constexpr float largest_byte = 127;

/// It rounds to even, as std::nearbyint() does, and needs no call on the oldest processors.
float nearest_integer(float value) {
  constexpr float shifter = 0x1.8p23F;
  return (value + shifter) - shifter;
}

struct Rounded {
  std::vector<std::int8_t> integers;
  std::vector<float> scales;
  std::vector<float> bias;
};

/// Calls `use` with each weight's position, its output channel and its input channel. A table's row counts as its
/// output.
template <typename Use>
void for_each_weight(const Linear& layer, const Use& use) {
  const std::int64_t rows = layer.weights.shape[0];
  const std::int64_t columns = layer.weights.shape[1];
  const std::int64_t taps = static_cast<std::int64_t>(layer.weights.size()) / rows / columns;
  for (std::int64_t row = 0; row < rows; ++row) {
    if (layer.kind == Linear::Kind::dense) {
      for (std::int64_t column = 0; column < columns; ++column) use((row * columns) + column, column, row);
      continue;
    }
    const std::int64_t first_input = row / (rows / layer.groups) * columns;
    for (std::int64_t at = 0; at < columns * taps; ++at)
      use((row * columns * taps) + at, row, first_input + (at / taps));
  }
}

std::int64_t scale_count(const Linear& layer) {
  return layer.kind == Linear::Kind::table ? layer.inputs() : layer.outputs();
}

/// A layer in float32, for the inputs that it will really get.
struct Adapted {
  std::vector<float> weights, bias, means;

  Adapted(const Linear& layer, const RoundingInputs& inputs)
      : weights(layer.weights.floats()),
        bias(inputs.bias ? inputs.bias->floats() : std::vector<float>(scale_count(layer))),
        means(inputs.means ? inputs.means->floats() : std::vector<float>(layer.outputs())) {
    if (!inputs.factors) return;
    const std::vector<float> factors = inputs.factors->floats();
    for_each_weight(layer, [&](std::int64_t at, std::int64_t output, std::int64_t input) {
      bias[output] += weights[at] * means[input];
      weights[at] /= factors[input];
    });
    std::ranges::fill(means, 0);
  }
};

Rounded rounded(const Linear& layer, const RoundingInputs& inputs) {
  const bool is_table = layer.kind == Linear::Kind::table;
  const std::int64_t count = scale_count(layer);
  const Adapted exact(layer, inputs);
  const std::vector<float>& weights = exact.weights;
  Rounded result{std::vector<std::int8_t>(weights.size()), std::vector(count, 1e-20F), exact.bias};
  for_each_weight(layer, [&](std::int64_t at, std::int64_t output, std::int64_t /*input*/) {
    result.scales[output] = std::max(result.scales[output], std::abs(weights[at]));
  });
  const bool is_depthwise = layer.groups > 1 && layer.groups == layer.inputs() && layer.groups == layer.outputs();
  for (std::int64_t output = 0; output < count; ++output) {
    result.scales[output] /= is_table || is_depthwise ? largest_byte : largest_multiplied;
    if (inputs.input_scale > 0)
      result.scales[output] =
          std::max(result.scales[output], std::abs(result.bias[output]) / inputs.input_scale * 0x1p-29F);
  }
  for_each_weight(layer, [&](std::int64_t at, std::int64_t output, std::int64_t input) {
    const float integer = nearest_integer(weights[at] / result.scales[output]);
    result.integers[at] = static_cast<std::int8_t>(integer);
    result.bias[output] += (weights[at] - (integer * result.scales[output])) * exact.means[input];
  });
  return result;
}

struct Packed {
  std::vector<std::uint8_t> nibbles;
  std::vector<float> scales;
  std::vector<float> bias;
};

/// A nibble stands for -8 to 7. A block's scale takes the sign that puts its largest weight at -8.
Packed packed(const Linear& layer, const RoundingInputs& inputs, std::int64_t blocks) {
  constexpr std::int64_t size = PackedWeights::block_size;
  constexpr std::uint8_t two_zeros = 0x88;
  const Adapted exact(layer, inputs);
  Packed result{std::vector(layer.outputs() * blocks * size / 2, two_zeros),
                std::vector(layer.outputs() * blocks, 1e-20F), exact.bias};
  for_each_weight(layer, [&](std::int64_t at, std::int64_t output, std::int64_t input) {
    float& scale = result.scales[(output * blocks) + (input / size)];
    if (std::abs(exact.weights[at]) > 8 * std::abs(scale)) scale = exact.weights[at] / -8;
  });
  for_each_weight(layer, [&](std::int64_t at, std::int64_t output, std::int64_t input) {
    const float scale = result.scales[(output * blocks) + (input / size)];
    const float integer = std::clamp(nearest_integer(exact.weights[at] / scale), -8.0F, 7.0F);
    result.bias[output] += (exact.weights[at] - (integer * scale)) * exact.means[input];
    const auto nibble = static_cast<unsigned>(integer + 8);
    std::uint8_t& pair = result.nibbles[((output * blocks * size) + input) / 2];
    pair = input % 2 == 0 ? (pair & 0xF0U) | nibble : (pair & 0x0FU) | (nibble << 4U);
  });
  return result;
}

}  // namespace

RoundedWeights round_to_int8(const Linear& layer, const RoundingInputs& inputs) {
  const std::shared_future<Rounded> once = std::async(std::launch::deferred, rounded, layer, inputs);
  return {Constant::computed<std::int8_t>(layer.weights.shape, [once] { return once.get().integers; }),
          Constant::computed<float>({scale_count(layer)}, [once] { return once.get().scales; }),
          Constant::computed<float>({scale_count(layer)}, [once] { return once.get().bias; })};
}

PackedWeights round_to_int4(const Linear& layer, const RoundingInputs& inputs) {
  const std::int64_t blocks = (layer.inputs() + PackedWeights::block_size - 1) / PackedWeights::block_size;
  const std::shared_future<Packed> once = std::async(std::launch::deferred, packed, layer, inputs, blocks);
  return {Constant::computed<std::uint8_t>({layer.outputs(), blocks, PackedWeights::block_size / 2},
                                           [once] { return once.get().nibbles; }),
          Constant::computed<float>({layer.outputs() * blocks}, [once] { return once.get().scales; }),
          Constant::computed<float>({layer.outputs()}, [once] { return once.get().bias; })};
}

}  // namespace archcast::graph::edit
