#pragma once

#include <cstdint>
#include <vector>

/// CPU kernels that give each lane of a vector register a row or a set of its own. Attention, layer norms and narrow
/// layers are then plain loops at full vector width whatever their sizes, and a whole model runs while a few rows are
/// in the cache. Highway picks the instruction set at run time. A row's result does not depend on the other rows.
namespace archcast::lanes {

/// The sets in one tile.
std::int64_t tile_size();

/// Pre-norm transformer blocks and a last layer norm, as TransformerImpl has them.
struct Encoder {
  static constexpr int block_parameters = 12;

  std::int64_t sets, items, width, heads, feedforward, layers;
  const float* pair_bias;  ///< [heads, items, items], or null. Pairs with a very low one are skipped.
  const float* key_bias;   ///< [sets, items], or null.
  /// For each block, the weight and bias of: norm, qkv, mix, norm, widen and narrow. Then those of the last norm.
  const float* const* parameters;

  /// The floats that a tile keeps for the backward pass.
  std::int64_t kept_size() const;
};

/// Runs tiles `first` up to `end` of x [sets, items, width]. `kept` is null, or aligned and has room for all tiles.
void encode(const Encoder& encoder, std::int64_t first, std::int64_t end, const float* x, float* out, float* kept);
/// Adds to `gradients`, which are like `parameters`, unless that is null.
void encode_backward(const Encoder& encoder, std::int64_t first, std::int64_t end, const float* kept,
                     const float* out_gradient, float* x_gradient, float* const* gradients);

/// A matrix [outputs, inputs] whose rows may end in zeros, as a triangular one's do.
template <typename T>
struct Ragged {
  std::vector<T> values;
  std::int64_t inputs = 0;
  std::vector<std::int64_t> lengths;  ///< Of each row, up to its last value that is not zero.
};

/// What BayesianHead::believe() needs, with the matrices transposed.
struct Process {
  std::vector<std::int64_t> columns;
  std::vector<double> centre, linear_scale, kernel_scale, mean;
  std::vector<double> inducing_norms;  ///< Squared.
  Ragged<double> inducing, whiten;
  Ragged<float> factor;
  double variance = 0, noise = 0;
};

/// features [rows, stride] -> a mean and a deviation for each row
void believe(const Process& process, const float* features, std::int64_t rows, std::int64_t stride, double* means,
             double* deviations);

}  // namespace archcast::lanes
