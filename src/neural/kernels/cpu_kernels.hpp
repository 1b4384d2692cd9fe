#pragma once

#include <cstdint>

/// Single-threaded kernels for narrow layers, on which general libraries spend much of their time packing operands.
/// Highway picks the instruction set at run time.
namespace archcast::neural::kernels {

/// A matrix whose element (i, j) is at data[i * row + j * column].
struct Strided {
  const float* data = nullptr;
  std::int64_t row = 0;
  std::int64_t column = 1;

  Strided transposed() const { return {data, column, row}; }
};

/// The sizes in a product of [rows, inner] and [inner, columns].
struct Sizes {
  std::int64_t rows, inner, columns;
};

/// out = start + a b. `b` and `out` have contiguous rows. `start` may be null, `out` itself, one row that is repeated
/// (row stride 0), or one column that is repeated (column stride 0). A row's result does not depend on the other rows.
void multiply(Sizes sizes, Strided a, Strided b, Strided start, float* out, std::int64_t out_row);

/// Writes the transpose of `from` [rows, columns], which has contiguous rows, to `to` [columns, rows].
void transpose(std::int64_t rows, std::int64_t columns, Strided from, float* to, std::int64_t to_row);

/// Adds `count` floats of `from` to those of `to`.
void add(std::int64_t count, const float* from, float* to);

inline constexpr std::int64_t widest_kernel = 7;

/// A depthwise convolution over channels-last images, padded by kernel / 2. Weights are [kernel, kernel, channels].
struct Depthwise {
  std::int64_t images, height, width, channels, kernel, stride;
  const float *input, *weights;
};

/// `bias` is [channels].
void depthwise_forward(const Depthwise& layer, const float* bias, float* out);
/// Adds to `input_gradient` and `weight_gradient`.
void depthwise_backward(const Depthwise& layer, const float* out_gradient, float* input_gradient,
                        float* weight_gradient);

}  // namespace archcast::neural::kernels
