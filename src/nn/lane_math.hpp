// What the lane kernels share. Like their sources, it is compiled once for each instruction set.
#if defined(ARCHCAST_LANE_MATH) == defined(HWY_TARGET_TOGGLE)
#ifdef ARCHCAST_LANE_MATH
#undef ARCHCAST_LANE_MATH
#else
#define ARCHCAST_LANE_MATH
#endif

#include <hwy/aligned_allocator.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector type's alignment
HWY_BEFORE_NAMESPACE();
namespace archcast::lanes::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

template <typename T>
using Buffer = hwy::AlignedFreeUniquePtr<T[]>;

/// Vectors [items, columns] with any strides, counted in numbers.
template <typename T>
struct Grid {
  T* data;
  int64_t item, column;
};

/// Numbers [outputs, inputs] with any strides. `lengths`, if given, says where each row's zeros start.
template <typename T>
struct Matrix {
  const T* data;
  int64_t outputs, inputs, output_stride, input_stride;
  const int64_t* lengths = nullptr;
};

inline constexpr bool many_registers = HWY_MAX_BYTES >= 64;

/// out[item][o] = bias[o] + the sum of in[item][i] * weights[o][i], added to what is there if `Add`. A tile that
/// reaches past the last item or output repeats it, so that one loop serves all sizes.
template <int Outputs, bool Add, typename T>
void multiply(int64_t items, Grid<const T> in, Matrix<T> weights, const T* bias, Grid<T> out) {
  constexpr hn::ScalableTag<T> tag;
  constexpr int tile = many_registers ? 4 : 2;
  for (int64_t output = 0; output < weights.outputs; output += Outputs) {
    const auto nth = [&](int at) { return std::min(output + at, weights.outputs - 1); };
    const T* rows[Outputs];
    int64_t length = weights.lengths == nullptr ? weights.inputs : 0;
    for (int at = 0; at < Outputs; ++at) {
      rows[at] = weights.data + (nth(at) * weights.output_stride);
      if (weights.lengths != nullptr) length = std::max(length, weights.lengths[nth(at)]);
    }
    for (int64_t item = 0; item < items; item += tile) {
      const T* sources[tile];
      hn::Vec<decltype(tag)> sums[tile * Outputs];
      for (int at = 0; at < tile; ++at) sources[at] = in.data + (std::min(item + at, items - 1) * in.item);
#pragma GCC unroll 24
      for (int at = 0; at < tile * Outputs; ++at) sums[at] = hn::Set(tag, bias == nullptr ? 0 : bias[nth(at / tile)]);
      for (int64_t input = 0; input < length; ++input) {
#pragma GCC unroll 24
        for (int at = 0; at < tile * Outputs; ++at) {
          sums[at] = hn::MulAdd(hn::Load(tag, sources[at % tile] + (input * in.column)),
                                hn::Set(tag, rows[at / tile][input * weights.input_stride]), sums[at]);
        }
      }
#pragma GCC unroll 24
      for (int at = 0; at < tile * Outputs; ++at) {
        if (item + (at % tile) >= items || output + (at / tile) >= weights.outputs) continue;
        T* to = out.data + ((item + (at % tile)) * out.item) + ((output + (at / tile)) * out.column);
        hn::Store(Add ? sums[at] + hn::Load(tag, to) : sums[at], tag, to);
      }
    }
  }
}

}  // namespace archcast::lanes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#endif
