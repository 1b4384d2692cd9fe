#pragma once

#include <cstdint>

/// AVX-512 kernels for the narrow layers and short sets of archcast's models. General libraries spend most of their
/// time on such shapes packing operands, or in one call for each attention head.
namespace archcast::kernels {

/// Whether this processor can run the others.
bool available();

/// A matrix whose element (i, j) is at data[i * row + j * column].
struct Strided {
  const float* data;
  std::int64_t row;
  std::int64_t column = 1;
};

struct Sizes {
  std::int64_t rows, inner, columns;
};

/// out = start + a b. `b`, `start` and `out` have contiguous rows. `start` may be null, one row (stride 0), or `out`.
void multiply(Sizes sizes, Strided a, Strided b, Strided start, float* out, std::int64_t out_row);

inline constexpr std::int64_t most_items = 64;
inline constexpr std::int64_t widest_head = 64;

/// One head of one set. A row of `qkv` holds the queries, keys and values of all heads, each `width` wide, and pointers
/// are to this head's first column. `weights` is [items, items].
struct Head {
  std::int64_t items, width, head_width;
  const float* qkv;
};

void attend(Head head, Strided bias, float* weights, float* out);
void attend_backward(Head head, const float* weights, const float* out_gradient, float* qkv_gradient);

inline constexpr std::int64_t widest_kernel = 7;

/// A depthwise convolution over channels-last images, padded by kernel / 2. Weights are [kernel, kernel, channels].
struct Depthwise {
  std::int64_t images, height, width, channels, kernel, stride;
  const float *input, *weights;
};

/// `bias` is [channels].
void depthwise_forward(Depthwise layer, const float* bias, float* out);
/// Adds to the gradients of the channels from `first` up to `end`.
void depthwise_backward(Depthwise layer, std::int64_t first, std::int64_t end, const float* out_gradient,
                        float* input_gradient, float* weight_gradient);

}  // namespace archcast::kernels
