#include "nn/cpu_kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#define AVX512 __attribute__((target("avx512f")))

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector type's alignment
namespace archcast::kernels {
namespace {

using std::int64_t;
constexpr int lanes = 16;

__mmask16 first_lanes(int64_t count) { return count >= lanes ? 0xFFFF : (1U << count) - 1; }

/// A tile of the product that stays in registers.
template <int Rows, int Vectors>
AVX512 void tile(int64_t inner, __mmask16 last, Strided a, Strided b, Strided start, float* out, int64_t out_row) {
  __m512 sums[Rows * Vectors];
  const auto mask = [last](int vector) -> __mmask16 { return vector + 1 == Vectors ? last : 0xFFFF; };
#pragma GCC unroll 32
  for (int at = 0; at < Rows * Vectors; ++at) {
    sums[at] = start.data == nullptr
                   ? _mm512_setzero_ps()
                   : _mm512_maskz_loadu_ps(mask(at % Vectors),
                                           start.data + (at / Vectors * start.row) + (at % Vectors * lanes));
  }
  for (int64_t k = 0; k < inner; ++k, a.data += a.column, b.data += b.row) {
    __m512 right[Vectors];
#pragma GCC unroll 4
    for (int vector = 0; vector < Vectors; ++vector)
      right[vector] = _mm512_maskz_loadu_ps(mask(vector), b.data + (vector * lanes));
#pragma GCC unroll 32
    for (int at = 0; at < Rows * Vectors; ++at) {
      sums[at] = _mm512_fmadd_ps(_mm512_set1_ps(a.data[at / Vectors * a.row]), right[at % Vectors], sums[at]);
    }
  }
#pragma GCC unroll 32
  for (int at = 0; at < Rows * Vectors; ++at) {
    _mm512_mask_storeu_ps(out + (at / Vectors * out_row) + (at % Vectors * lanes), mask(at % Vectors), sums[at]);
  }
}

/// `Rows` rows of the product at a time, and then fewer for what is left.
template <int Rows>
AVX512 void strips(Sizes sizes, Strided a, Strided b, Strided start, float* out, int64_t out_row) {
  constexpr std::array tiles{tile<Rows, 1>, tile<Rows, 2>, tile<Rows, 3>, tile<Rows, 4>};
  for (; sizes.rows >= Rows; sizes.rows -= Rows, a.data += Rows * a.row, out += Rows * out_row) {
    for (int64_t column = 0; column < sizes.columns; column += 4 * lanes) {
      const int64_t last = std::min<int64_t>(sizes.columns - column, 4 * lanes) - 1;
      tiles[last / lanes](sizes.inner, first_lanes(1 + (last % lanes)), a, {b.data + column, b.row},
                          {start.data == nullptr ? nullptr : start.data + column, start.row}, out + column, out_row);
    }
    if (start.data != nullptr) start.data += Rows * start.row;
  }
  if constexpr (Rows > 1) strips<Rows / 3 == 0 ? 1 : Rows / 3>(sizes, a, b, start, out, out_row);
}

/// For x ≤ 0, to about 2e-7: a power of two times a Taylor series in the rest.
AVX512 __m512 exponential(__m512 x) {
  x = _mm512_maskz_max_ps(0xFFFF, x, _mm512_set1_ps(-60));  // smaller results would slow later products as denormals
  const __m512 power = _mm512_maskz_roundscale_ps(0xFFFF, x * std::numbers::log2e_v<float>, 0);
  const __m512 rest = x - (power * std::numbers::ln2_v<float>);
  __m512 sum = _mm512_set1_ps(1.0F / 720);
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    sum = _mm512_fmadd_ps(sum, rest, _mm512_set1_ps(term));
  return _mm512_maskz_scalef_ps(0xFFFF, sum, power);
}

AVX512 void softmax(float* row, const float* bias, int64_t items) {
  __m512 values[most_items / lanes];
  const int64_t vectors = (items + lanes - 1) / lanes;
  __m512 most = _mm512_set1_ps(-INFINITY);
  for (int64_t at = 0; at < vectors; ++at) {
    const __mmask16 mask = first_lanes(items - (at * lanes));
    values[at] = _mm512_maskz_loadu_ps(mask, row + (at * lanes));
    if (bias != nullptr) values[at] += _mm512_maskz_loadu_ps(mask, bias + (at * lanes));
    most = _mm512_mask_max_ps(most, mask, most, values[at]);
  }
  const float shift = _mm512_reduce_max_ps(most);
  __m512 sum = _mm512_setzero_ps();
  for (int64_t at = 0; at < vectors; ++at) {
    const __m512 shifted = values[at] - shift;
    const __mmask16 counts =
        _mm512_mask_cmp_ps_mask(first_lanes(items - (at * lanes)), shifted, _mm512_set1_ps(-30), _CMP_NLE_UQ);
    values[at] = _mm512_maskz_mov_ps(counts, exponential(shifted));
    sum += values[at];
  }
  const float scale = 1 / _mm512_reduce_add_ps(sum);
  for (int64_t at = 0; at < vectors; ++at)
    _mm512_mask_storeu_ps(row + (at * lanes), first_lanes(items - (at * lanes)), values[at] * scale);
}

AVX512 void softmax_backward(float* gradient, const float* weights, int64_t items) {
  __m512 sum = _mm512_setzero_ps();
  for (int64_t at = 0; at < items; at += lanes) {
    const __mmask16 mask = first_lanes(items - at);
    sum += _mm512_maskz_loadu_ps(mask, gradient + at) * _mm512_maskz_loadu_ps(mask, weights + at);
  }
  const float mean = _mm512_reduce_add_ps(sum);
  for (int64_t at = 0; at < items; at += lanes) {
    const __mmask16 mask = first_lanes(items - at);
    _mm512_mask_storeu_ps(
        gradient + at, mask,
        (_mm512_maskz_loadu_ps(mask, gradient + at) - mean) * _mm512_maskz_loadu_ps(mask, weights + at));
  }
}

/// [head width, items], divided by the root of the head's width.
void scaled_transpose(Head head, const float* from, float* to) {
  const float scale = 1 / std::sqrt(static_cast<float>(head.head_width));
  for (int64_t item = 0; item < head.items; ++item) {
    for (int64_t at = 0; at < head.head_width; ++at)
      to[(at * most_items) + item] = scale * from[(item * 3 * head.width) + at];
  }
}

/// For one pixel of the output, the offsets of each input pixel and of its weights. Taps that fall on the padding are
/// left out, which on small maps is most of them.
struct Taps {
  std::array<std::pair<int64_t, int64_t>, widest_kernel * widest_kernel> offsets;
  int count = 0;

  void find(const Depthwise& layer, int64_t row, int64_t column) {
    const int64_t top = row - (layer.kernel / 2);
    const int64_t left = column - (layer.kernel / 2);
    count = 0;
    for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + layer.kernel, layer.height); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + layer.kernel, layer.width); ++x)
        offsets[count++] = {((y * layer.width) + x) * layer.channels,
                            (((y - top) * layer.kernel) + x - left) * layer.channels};
    }
  }
};

AVX512 void depthwise_pixel(const Depthwise& layer, const Taps& taps, const float* bias, float* out) {
  for (int64_t at = 0; at < layer.channels; at += 2 * lanes) {  // two sums hide the latency of each
    const __mmask16 masks[2] = {first_lanes(layer.channels - at),
                                first_lanes(std::max<int64_t>(layer.channels - at - lanes, 0))};
    __m512 sums[2] = {_mm512_maskz_loadu_ps(masks[0], bias + at), _mm512_maskz_loadu_ps(masks[1], bias + at + lanes)};
    for (int tap = 0; tap < taps.count; ++tap) {
      const auto [pixel, weight] = taps.offsets[tap];
      for (int half = 0; half < 2; ++half) {
        sums[half] += _mm512_maskz_loadu_ps(masks[half], layer.input + pixel + at + (half * lanes)) *
                      _mm512_maskz_loadu_ps(masks[half], layer.weights + weight + at + (half * lanes));
      }
    }
    for (int half = 0; half < 2; ++half) _mm512_mask_storeu_ps(out + at + (half * lanes), masks[half], sums[half]);
  }
}

/// to += a * b
AVX512 inline void accumulate(__mmask16 mask, float* to, __m512 a, const float* b) {
  _mm512_mask_storeu_ps(to, mask, _mm512_fmadd_ps(a, _mm512_maskz_loadu_ps(mask, b), _mm512_maskz_loadu_ps(mask, to)));
}

AVX512 void depthwise_pixel_backward(const Depthwise& layer, const Taps& taps, int64_t first, int64_t end,
                                     const float* gradient, float* input_gradient, float* weight_gradient) {
  for (int tap = 0; tap < taps.count; ++tap) {
    const auto [pixel, weight] = taps.offsets[tap];
    for (int64_t at = first; at < end; at += lanes) {
      const __mmask16 mask = first_lanes(end - at);
      const __m512 out = _mm512_maskz_loadu_ps(mask, gradient + at);
      accumulate(mask, input_gradient + pixel + at, out, layer.weights + weight + at);
      accumulate(mask, weight_gradient + weight + at, out, layer.input + pixel + at);
    }
  }
}

/// Calls `work` with the layer at each image, the taps of each pixel of its output, and that pixel's offset.
template <typename Work>
void for_each_pixel(Depthwise layer, const Work& work) {
  Taps taps;
  int64_t offset = 0;
  for (int64_t image = 0; image < layer.images; ++image, layer.input += layer.height * layer.width * layer.channels) {
    for (int64_t y = 0; y < layer.height; y += layer.stride) {
      for (int64_t x = 0; x < layer.width; x += layer.stride, offset += layer.channels) {
        taps.find(layer, y, x);
        work(layer, taps, offset);
      }
    }
  }
}

}  // namespace

bool available() { return __builtin_cpu_supports("avx512f") != 0; }

void multiply(Sizes sizes, Strided a, Strided b, Strided start, float* out, int64_t out_row) {
  strips<6>(sizes, a, b, start, out, out_row);
}

void attend(Head head, Strided bias, float* weights, float* out) {
  const auto [items, width, head_width, qkv] = head;
  alignas(64) float keys[widest_head * most_items];
  scaled_transpose(head, qkv + width, keys);
  multiply({items, head_width, items}, {qkv, 3 * width}, {keys, most_items}, {}, weights, items);
  for (int64_t item = 0; item < items; ++item)
    softmax(weights + (item * items), bias.data == nullptr ? nullptr : bias.data + (item * bias.row), items);
  multiply({items, items, head_width}, {weights, items}, {qkv + (2 * width), 3 * width}, {}, out, width);
}

void attend_backward(Head head, const float* weights, const float* out_gradient, float* qkv_gradient) {
  const auto [items, width, head_width, qkv] = head;
  const Sizes mixing{items, items, head_width};
  alignas(64) float values[widest_head * most_items];
  alignas(64) float scores[most_items * most_items];  // their gradient, with the scale that both queries and keys need
  multiply(mixing, {weights, 1, items}, {out_gradient, width}, {}, qkv_gradient + (2 * width), 3 * width);
  scaled_transpose(head, qkv + (2 * width), values);
  multiply({items, head_width, items}, {out_gradient, width}, {values, most_items}, {}, scores, most_items);
  for (int64_t item = 0; item < items; ++item)
    softmax_backward(scores + (item * most_items), weights + (item * items), items);
  multiply(mixing, {scores, most_items}, {qkv + width, 3 * width}, {}, qkv_gradient, 3 * width);
  multiply(mixing, {scores, 1, most_items}, {qkv, 3 * width}, {}, qkv_gradient + width, 3 * width);
}

void depthwise_forward(Depthwise layer, const float* bias, float* out) {
  for_each_pixel(layer, [&](const Depthwise& image, const Taps& taps, int64_t offset) {
    depthwise_pixel(image, taps, bias, out + offset);
  });
}

void depthwise_backward(Depthwise layer, int64_t first, int64_t end, const float* out_gradient, float* input_gradient,
                        float* weight_gradient) {
  for_each_pixel(layer, [&](const Depthwise& image, const Taps& taps, int64_t offset) {
    depthwise_pixel_backward(image, taps, first, end, out_gradient + offset,
                             input_gradient + (image.input - layer.input), weight_gradient);
  });
}

}  // namespace archcast::kernels
// NOLINTEND(modernize-avoid-c-arrays)

#else

#include <cstdlib>

namespace archcast::kernels {

bool available() { return false; }
void multiply(Sizes, Strided, Strided, Strided, float*, std::int64_t) { std::abort(); }
void attend(Head, Strided, float*, float*) { std::abort(); }
void attend_backward(Head, const float*, const float*, float*) { std::abort(); }
void depthwise_forward(Depthwise, const float*, float*) { std::abort(); }
void depthwise_backward(Depthwise, std::int64_t, std::int64_t, const float*, float*, float*) { std::abort(); }

}  // namespace archcast::kernels

#endif
