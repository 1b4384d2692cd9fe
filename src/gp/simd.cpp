#include "gp/simd.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gp/simd.cpp"
#include <hwy/foreach_target.h>
// These must come after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector type's alignment
HWY_BEFORE_NAMESPACE();
namespace archcast::gp::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

// A tile of the result fills the vector registers, and a packed panel of the left factor fits the first-level cache.
constexpr int tile_vectors = 3;
constexpr int tile_columns = HWY_MAX_BYTES >= 64 ? 8 : 4;
constexpr int64_t panel_depth = HWY_MAX_BYTES >= 64 ? 128 : 256;

template <typename T>
constexpr int64_t tile_rows = tile_vectors * hn::MaxLanes(hn::ScalableTag<T>());

/// Adds panel [tile_rows, depth] × right [depth, columns] to result [rows, columns].
template <typename T>
HWY_INLINE void add_tile(const T* panel, Columns<const T> right, int64_t depth, Columns<T> result, int64_t rows,
                         int64_t columns) {
  constexpr hn::ScalableTag<T> tag;
  constexpr int64_t lanes = hn::MaxLanes(tag);
  const T* sources[tile_columns];
  for (int64_t column = 0; column < tile_columns; ++column)
    sources[column] = right.data + (std::min(column, columns - 1) * right.stride);

  hn::Vec<decltype(tag)> sums[tile_columns * tile_vectors];
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Zero(tag);
#pragma GCC unroll 2
  for (int64_t step = 0; step < depth; ++step, panel += tile_rows<T>) {
#pragma GCC unroll 24
    for (int at = 0; at < tile_columns * tile_vectors; ++at)
      sums[at] = hn::MulAdd(hn::Load(tag, panel + (at % tile_vectors * lanes)),
                            hn::Set(tag, sources[at / tile_vectors][step]), sums[at]);
  }

#pragma GCC unroll 24
  for (int at = 0; at < tile_columns * tile_vectors; ++at) {
    const int64_t row = at % tile_vectors * lanes;
    if (at / tile_vectors >= columns || row >= rows) continue;
    T* place = result.data + (at / tile_vectors * result.stride) + row;
    if (row + lanes <= rows) {
      hn::StoreU(hn::LoadU(tag, place) + sums[at], tag, place);
    } else {
      hn::StoreN(hn::LoadN(tag, place, rows - row) + sums[at], tag, place, rows - row);
    }
  }
}

template <typename T>
void pack_panel(Columns<const T> left, int64_t rows, int64_t depth, T* panel) {
  for (int64_t step = 0; step < depth; ++step, left.data += left.stride, panel += tile_rows<T>) {
    if (rows == tile_rows<T>) {
      hwy::CopyBytes<tile_rows<T> * sizeof(T)>(left.data, panel);
    } else {
      std::fill(std::copy_n(left.data, rows, panel), panel + tile_rows<T>, 0);
    }
  }
}

template <typename T>
void multiply(const ProductTerms<T>& terms, int64_t first, int64_t end) {
  const auto& [left, right, result, inner, all_columns, triangles] = terms;
  HWY_ALIGN T panel[panel_depth * tile_rows<T>];
  for (int64_t start = 0; start < inner; start += panel_depth) {
    const int64_t stop = std::min(start + panel_depth, inner);
    for (int64_t row = first; row < end; row += tile_rows<T>) {
      const int64_t rows = std::min(tile_rows<T>, end - row);
      const int64_t from = triangles.left_is_upper ? std::max(start, row) : start;
      const int64_t columns = triangles.lower_half_only ? std::min(all_columns, row + rows) : all_columns;
      if (from >= stop) break;
      pack_panel<T>({left.data + (from * left.stride) + row, left.stride}, rows, stop - from, panel);

      for (int64_t column = triangles.right_is_upper ? from : 0; column < columns; column += tile_columns) {
        const int64_t to = triangles.right_is_upper ? std::min(stop, column + tile_columns) : stop;
        add_tile<T>(panel, {right.data + (column * right.stride) + from, right.stride}, to - from,
                    {result.data + (column * result.stride) + row, result.stride}, rows,
                    std::min<int64_t>(tile_columns, columns - column));
      }
    }
  }
}

void multiply_doubles(const ProductTerms<double>& terms, int64_t first, int64_t end) { multiply(terms, first, end); }
void multiply_floats(const ProductTerms<float>& terms, int64_t first, int64_t end) { multiply(terms, first, end); }

void matern_column(double* products, const double* norms, double other_norm, int64_t count, double* decays) {
  constexpr hn::ScalableTag<double> tag;
  for (int64_t at = 0; at < count; at += hn::MaxLanes(tag)) {
    const auto left = static_cast<std::size_t>(count - at);
    const auto square = hn::MulAdd(hn::LoadN(tag, products + at, left), hn::Set(tag, -2),
                                   hn::LoadN(tag, norms + at, left) + hn::Set(tag, other_norm));
    // The upper bound keeps the kernel of distant points from becoming denormal, which is slow.
    const auto distance = hn::Sqrt(hn::Clamp(square * hn::Set(tag, 3), hn::Set(tag, 1e-12), hn::Set(tag, 40 * 40)));
    const auto decay = hn::Exp(tag, hn::Neg(distance));
    hn::StoreN(hn::MulAdd(distance, decay, decay), tag, products + at, left);
    if (decays != nullptr) hn::StoreN(decay, tag, decays + at, left);
  }
}

}  // namespace
}  // namespace archcast::gp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace archcast::gp {

HWY_EXPORT(multiply_doubles);
HWY_EXPORT(multiply_floats);
HWY_EXPORT(matern_column);

void multiply_rows(const ProductTerms<double>& terms, std::int64_t first, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(multiply_doubles)(terms, first, end);
}

void multiply_rows(const ProductTerms<float>& terms, std::int64_t first, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(multiply_floats)(terms, first, end);
}

void products_to_matern(double* products, const double* norms, double other_norm, std::int64_t count, double* decays) {
  HWY_DYNAMIC_DISPATCH(matern_column)(products, norms, other_norm, count, decays);
}

}  // namespace archcast::gp
#endif
