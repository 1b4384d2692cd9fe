#include "graph/edit/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <limits>
#include <span>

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

Rounded rounded(const Linear& layer, const RoundingInputs& inputs) {
  const bool is_table = layer.kind == Linear::Kind::table;
  const std::int64_t count = scale_count(layer);
  std::vector<float> weights = layer.weights.floats();
  std::vector<float> means =
      inputs.means ? inputs.means->floats() : std::vector<float>(is_table ? layer.outputs() : layer.inputs());
  if (inputs.factors) {
    const std::vector<float> factors = inputs.factors->floats();
    for_each_weight(
        layer, [&](std::int64_t at, std::int64_t /*output*/, std::int64_t input) { weights[at] /= factors[input]; });
    std::ranges::transform(means, factors, means.begin(), std::multiplies());
  }
  Rounded result{std::vector<std::int8_t>(weights.size()), std::vector(count, 1e-20F),
                 inputs.bias ? inputs.bias->floats() : std::vector<float>(count)};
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
    result.bias[output] += (weights[at] - (integer * result.scales[output])) * means[input];
  });
  return result;
}

struct Packed {
  std::vector<std::uint8_t> nibbles;
  std::vector<float> scales;
};

/// A nibble stands for -8 to 7. The scale takes the sign that puts the block's largest weight at -8.
Packed packed(const Linear& layer, std::int64_t blocks) {
  constexpr std::int64_t size = PackedWeights::block_size;
  constexpr std::uint8_t two_zeros = 0x88;
  const std::vector<float> weights = layer.weights.transposed().floats();
  Packed result{std::vector(layer.outputs() * blocks * size / 2, two_zeros), {}};
  for (std::int64_t block = 0; block < layer.outputs() * blocks; ++block) {
    const std::int64_t start = block % blocks * size;
    const auto values =
        std::span(weights).subspan((block / blocks * layer.inputs()) + start, std::min(size, layer.inputs() - start));
    const float largest = std::ranges::max(values, {}, [](float value) { return std::abs(value); });
    const float scale = result.scales.emplace_back(std::abs(largest) > 1e-20F ? largest / -8 : 1);
    for (std::size_t at = 0; at < values.size(); ++at) {
      const auto nibble = static_cast<unsigned>(std::clamp(nearest_integer(values[at] / scale) + 8, 0.0F, 15.0F));
      std::uint8_t& pair = result.nibbles[((block * size) + at) / 2];
      pair = at % 2 == 0 ? (pair & 0xF0U) | nibble : (pair & 0x0FU) | (nibble << 4U);
    }
  }
  return result;
}

}  // namespace

RoundedWeights round_to_int8(const Linear& layer, const RoundingInputs& inputs) {
  const std::shared_future<Rounded> once = std::async(std::launch::deferred, rounded, layer, inputs);
  return {Constant::computed<std::int8_t>(layer.weights.shape, [once] { return once.get().integers; }),
          Constant::computed<float>({scale_count(layer)}, [once] { return once.get().scales; }),
          Constant::computed<float>({scale_count(layer)}, [once] { return once.get().bias; })};
}

PackedWeights round_to_int4(const Linear& layer) {
  const std::int64_t blocks = (layer.inputs() + PackedWeights::block_size - 1) / PackedWeights::block_size;
  const std::shared_future<Packed> once = std::async(std::launch::deferred, packed, layer, blocks);
  return {Constant::computed<std::uint8_t>({layer.outputs(), blocks, PackedWeights::block_size / 2},
                                           [once] { return once.get().nibbles; }),
          Constant::computed<float>({layer.outputs() * blocks}, [once] { return once.get().scales; })};
}

}  // namespace archcast::graph::edit
