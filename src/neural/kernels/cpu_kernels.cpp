#include "neural/kernels/cpu_kernels.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neural/kernels/cpu_kernels.cpp"
#include <hwy/foreach_target.h>

#include "neural/kernels/vector_math.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector type's alignment
HWY_BEFORE_NAMESPACE();
namespace archcast::neural::kernels::HWY_NAMESPACE {
namespace {

using namespace simd::HWY_NAMESPACE;

/// Six rows of this many vectors, and their operands, fill the registers: AVX-512 has 32 and AVX2 has 16.
constexpr int tile_vectors = lane_count >= 16 ? 4 : 2;
constexpr int64_t tile_columns = tile_vectors * lane_count;

/// The arguments of multiply().
struct Product {
  Sizes sizes;
  Strided a, b, start;
  float* out;
  int64_t out_row;
};

/// The first `count` floats at `from`, or a whole vector of them if there are more.
HWY_INLINE Vector load_up_to(const float* from, int64_t count) {
  return count >= lane_count ? hn::LoadU(tag, from) : hn::LoadN(tag, from, std::max<int64_t>(count, 0));
}

HWY_INLINE void store_up_to(Vector values, float* to, int64_t count) {
  count >= lane_count ? hn::StoreU(values, tag, to) : hn::StoreN(values, tag, to, std::max<int64_t>(count, 0));
}

/// Computes the tile of the product at `row` and `column` in registers. If `Partial`, its last vector reaches past the
/// last column, and `b` must be padded to allow that.
template <int Rows, int Vectors, bool Partial>
HWY_INLINE void multiply_tile(const Product& product, int64_t row, int64_t column) {
  const auto& [sizes, a, b, start, out, out_row] = product;
  const int64_t last_count = Partial ? sizes.columns - column - ((Vectors - 1) * lane_count) : lane_count;
  Vector sums[Rows][Vectors];
#pragma GCC unroll 6
  for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < Vectors; ++j) {
      if (start.column == 0) {
        sums[i][j] = all(start.data[(row + i) * start.row]);
      } else {
        sums[i][j] = load_up_to(start.data + ((row + i) * start.row) + column + (j * lane_count),
                                j + 1 == Vectors ? last_count : lane_count);
      }
    }
  }
  const float* left = a.data + (row * a.row);
  const float* right = b.data + column;
#pragma GCC unroll 4
  for (int64_t k = sizes.inner; k > 0; --k, left += a.column, right += b.row) {
    Vector factors[Vectors];
#pragma GCC unroll 4
    for (int j = 0; j < Vectors; ++j) factors[j] = hn::LoadU(tag, right + (j * lane_count));
#pragma GCC unroll 6
    for (int i = 0; i < Rows; ++i) {
      const Vector factor = all(left[i * a.row]);
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) sums[i][j] = hn::MulAdd(factor, factors[j], sums[i][j]);
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < Vectors; ++j) {
      store_up_to(sums[i][j], out + ((row + i) * out_row) + column + (j * lane_count),
                  j + 1 == Vectors ? last_count : lane_count);
    }
  }
}

/// Computes `Rows` rows of the product, from `column` on. Tiles get narrower towards the last column.
template <int Rows, int Vectors = tile_vectors>
HWY_NOINLINE void multiply_strip(const Product& shared, int64_t row, int64_t column = 0) {
  const Product product = shared;  // the compiler then knows that storing a result does not change it
  for (; column + (Vectors * lane_count) <= product.sizes.columns; column += Vectors * lane_count)
    multiply_tile<Rows, Vectors, false>(product, row, column);
  const int64_t left = product.sizes.columns - column;
  if (left > (Vectors - 1) * lane_count) {
    multiply_tile<Rows, Vectors, true>(product, row, column);
  } else if constexpr (Vectors > 1) {
    if (left > 0) multiply_strip<Rows, Vectors / 2>(shared, row, column);
  }
}

void multiply_strips(const Product& product) {
  const int64_t rows = product.sizes.rows;
  int64_t row = 0;
  // Eight rows are quicker as two strips of four than as one of six and two of one.
  for (; rows - row >= 6 && rows - row != 8; row += 6) multiply_strip<6>(product, row);
  for (; rows - row >= 4; row += 4) multiply_strip<4>(product, row);
  for (; row < rows; ++row) multiply_strip<1>(product, row);
}

/// Copies `b` one panel at a time into a buffer that is padded with zeros and stays in the cache.
void multiply_packed(const Product& product) {
  constexpr int64_t panel_rows = 4096 / tile_columns;
  HWY_ALIGN float panel[panel_rows * tile_columns];
  const auto& [sizes, a, b, start, out, out_row] = product;
  for (int64_t k = 0; k < sizes.inner; k += panel_rows) {
    const int64_t inner = std::min(panel_rows, sizes.inner - k);
    for (int64_t column = 0; column < sizes.columns; column += tile_columns) {
      const int64_t columns = std::min(tile_columns, sizes.columns - column);
      for (int64_t row = 0; row < inner; ++row) {
        for (int64_t at = 0; at < tile_columns; at += lane_count) {
          hn::Store(load_up_to(b.data + ((k + row) * b.row) + column + at, columns - at), tag,
                    panel + (row * tile_columns) + at);
        }
      }
      const Strided so_far = k == 0 ? Strided{start.data + (column * start.column), start.row, start.column}
                                    : Strided{out + column, out_row};
      multiply_strips({{sizes.rows, inner, columns},
                       {a.data + (k * a.column), a.row, a.column},
                       {panel, tile_columns},
                       so_far,
                       out + column,
                       out_row});
    }
  }
}

void multiply_matrices(Sizes sizes, Strided a, Strided b, Strided start, float* out, int64_t out_row) {
  constexpr float zero = 0;
  constexpr int64_t fits_cache = 1 << 14;  // floats of `b`, which each strip reads again
  const Product product{sizes, a, b, start.data == nullptr ? Strided{&zero, 0, 0} : start, out, out_row};
  const bool in_place = sizes.columns % lane_count == 0 && sizes.inner * b.row <= fits_cache;
  in_place ? multiply_strips(product) : multiply_packed(product);
}

/// Fills a vector with four floats from every fourth row.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag whole, const float* from, int64_t from_row) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(whole, from);
  } else {
    constexpr hn::Half<Tag> half;
    return hn::Combine(whole, load_quads(half, from + (hn::MaxLanes(half) * from_row), from_row),
                       load_quads(half, from, from_row));
  }
}

/// Transposes from `row` on, as many rows at a time as `Tag` has lanes, and then fewer.
template <typename Tag>
HWY_INLINE void transpose_rows(Tag d, int64_t row, int64_t rows, int64_t columns, Strided from, float* to,
                               int64_t to_row) {
  constexpr int64_t step = hn::MaxLanes(Tag());
  const auto one_by_one = [&](int64_t end_row, int64_t first_column) {
    for (int64_t column = first_column; column < columns; ++column) {
      for (int64_t at = row; at < end_row; ++at) to[(column * to_row) + at] = from.data[(at * from.row) + column];
    }
  };
  for (; row + step <= rows; row += step) {
    int64_t column = 0;
    for (; column + 4 <= columns; column += 4) {  // each group of four lanes transposes a square of its own
      const float* corner = from.data + (row * from.row) + column;
      const auto row0 = load_quads(d, corner, from.row);
      const auto row1 = load_quads(d, corner + from.row, from.row);
      const auto row2 = load_quads(d, corner + (2 * from.row), from.row);
      const auto row3 = load_quads(d, corner + (3 * from.row), from.row);
      const auto even_left = hn::InterleaveLower(d, row0, row2);
      const auto even_right = hn::InterleaveUpper(d, row0, row2);
      const auto odd_left = hn::InterleaveLower(d, row1, row3);
      const auto odd_right = hn::InterleaveUpper(d, row1, row3);
      float* place = to + (column * to_row) + row;
      hn::StoreU(hn::InterleaveLower(d, even_left, odd_left), d, place);
      hn::StoreU(hn::InterleaveUpper(d, even_left, odd_left), d, place + to_row);
      hn::StoreU(hn::InterleaveLower(d, even_right, odd_right), d, place + (2 * to_row));
      hn::StoreU(hn::InterleaveUpper(d, even_right, odd_right), d, place + (3 * to_row));
    }
    one_by_one(row + step, column);
  }
  if constexpr (step > 4) {
    transpose_rows(hn::Half<Tag>(), row, rows, columns, from, to, to_row);
  } else if (row < rows) {
    one_by_one(rows, 0);
  }
}

void transpose_matrix(int64_t rows, int64_t columns, Strided from, float* to, int64_t to_row) {
  transpose_rows(tag, 0, rows, columns, from, to, to_row);
}

void add_floats(int64_t count, const float* from, float* to) {
  for (int64_t at = 0; at < count; at += lane_count)
    store_up_to(load_up_to(from + at, count - at) + load_up_to(to + at, count - at), to + at, count - at);
}

/// The input pixels and weights that make one pixel of the output, as offsets. Taps that fall on the padding are left
/// out, which on small maps is most of them.
struct Taps {
  std::array<int64_t, widest_kernel * widest_kernel> pixels, weights;
  int count = 0;

  /// `row` and `column` are the input pixel at the kernel's centre.
  void find(const Depthwise& layer, int64_t image, int64_t row, int64_t column) {
    const int64_t top = row - (layer.kernel / 2);
    const int64_t left = column - (layer.kernel / 2);
    count = 0;
    for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + layer.kernel, layer.height); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + layer.kernel, layer.width); ++x, ++count) {
        pixels[count] = ((((image * layer.height) + y) * layer.width) + x) * layer.channels;
        weights[count] = (((y - top) * layer.kernel) + x - left) * layer.channels;
      }
    }
  }
};

/// Computes one output pixel from `channel` on, `Vectors` vectors at a time and then one at a time.
template <int Vectors>
HWY_INLINE void convolve_pixel(const Depthwise& layer, const Taps& taps, const float* bias, float* out,
                               int64_t channel) {
  const int64_t needed = Vectors == 1 ? 1 : Vectors * lane_count;
  for (; channel + needed <= layer.channels; channel += Vectors * lane_count) {
    const int64_t count = Vectors == 1 ? layer.channels - channel : lane_count;
    Vector sums[Vectors];
    for (int j = 0; j < Vectors; ++j) sums[j] = load_up_to(bias + channel + (j * lane_count), count);
    for (int tap = 0; tap < taps.count; ++tap) {
      for (int j = 0; j < Vectors; ++j) {
        const int64_t at = channel + (j * lane_count);
        sums[j] = hn::MulAdd(load_up_to(layer.input + taps.pixels[tap] + at, count),
                             load_up_to(layer.weights + taps.weights[tap] + at, count), sums[j]);
      }
    }
    for (int j = 0; j < Vectors; ++j) store_up_to(sums[j], out + channel + (j * lane_count), count);
  }
  if constexpr (Vectors > 1) convolve_pixel<1>(layer, taps, bias, out, channel);
}

void convolve_images(const Depthwise& shared, const float* bias, float* out) {
  const Depthwise layer = shared;
  Taps taps;
  for (int64_t image = 0; image < layer.images; ++image) {
    for (int64_t y = 0; y < layer.height; y += layer.stride) {
      for (int64_t x = 0; x < layer.width; x += layer.stride, out += layer.channels) {
        taps.find(layer, image, y, x);
        convolve_pixel<4>(layer, taps, bias, out, 0);
      }
    }
  }
}

/// to += a * b, for `count` floats.
HWY_INLINE void add_products(int64_t count, const float* a, const float* b, float* to) {
  int64_t at = 0;
  for (; at + lane_count <= count; at += lane_count)
    hn::StoreU(hn::MulAdd(hn::LoadU(tag, a + at), hn::LoadU(tag, b + at), hn::LoadU(tag, to + at)), tag, to + at);
  if (const int64_t left = count - at; left > 0) {
    store_up_to(hn::MulAdd(load_up_to(a + at, left), load_up_to(b + at, left), load_up_to(to + at, left)), to + at,
                left);
  }
}

void convolve_images_backward(const Depthwise& shared, const float* out_gradient, float* input_gradient,
                              float* weight_gradient) {
  const Depthwise layer = shared;
  Taps taps;
  for (int64_t image = 0; image < layer.images; ++image) {
    for (int64_t y = 0; y < layer.height; y += layer.stride) {
      for (int64_t x = 0; x < layer.width; x += layer.stride, out_gradient += layer.channels) {
        taps.find(layer, image, y, x);
        for (int tap = 0; tap < taps.count; ++tap) {
          const int64_t pixel = taps.pixels[tap];
          const int64_t weight = taps.weights[tap];
          add_products(layer.channels, out_gradient, layer.weights + weight, input_gradient + pixel);
          add_products(layer.channels, out_gradient, layer.input + pixel, weight_gradient + weight);
        }
      }
    }
  }
}

}  // namespace
}  // namespace archcast::neural::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace archcast::neural::kernels {

HWY_EXPORT(multiply_matrices);
HWY_EXPORT(transpose_matrix);
HWY_EXPORT(add_floats);
HWY_EXPORT(convolve_images);
HWY_EXPORT(convolve_images_backward);

void multiply(Sizes sizes, Strided a, Strided b, Strided start, float* out, std::int64_t out_row) {
  HWY_DYNAMIC_DISPATCH(multiply_matrices)(sizes, a, b, start, out, out_row);
}

void transpose(std::int64_t rows, std::int64_t columns, Strided from, float* to, std::int64_t to_row) {
  HWY_DYNAMIC_DISPATCH(transpose_matrix)(rows, columns, from, to, to_row);
}

void add(std::int64_t count, const float* from, float* to) { HWY_DYNAMIC_DISPATCH(add_floats)(count, from, to); }

void depthwise_forward(const Depthwise& layer, const float* bias, float* out) {
  HWY_DYNAMIC_DISPATCH(convolve_images)(layer, bias, out);
}

void depthwise_backward(const Depthwise& layer, const float* out_gradient, float* input_gradient,
                        float* weight_gradient) {
  HWY_DYNAMIC_DISPATCH(convolve_images_backward)(layer, out_gradient, input_gradient, weight_gradient);
}

}  // namespace archcast::neural::kernels
#endif
