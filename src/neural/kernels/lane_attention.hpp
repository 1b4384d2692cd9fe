// Multi-head attention and its gradient for one tile of sets, each in a lane of its own. Like lane_transformer.cpp,
// this is compiled once for each instruction set. Activations are [columns, items] of vectors.
#if defined(ARCHCAST_LANE_ATTENTION) == defined(HWY_TARGET_TOGGLE)
#ifdef ARCHCAST_LANE_ATTENTION
#undef ARCHCAST_LANE_ATTENTION
#else
#define ARCHCAST_LANE_ATTENTION
#endif

#include <cmath>
#include <span>

#include "neural/kernels/lane_kernels.hpp"
#include "neural/kernels/vector_math.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector type's alignment
HWY_BEFORE_NAMESPACE();
namespace archcast::neural::lanes::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;

class Attention {
 public:
  explicit Attention(const Encoder& encoder)
      : pairs_(*encoder.pairs),
        items_(encoder.items),
        heads_(encoder.heads),
        head_width_(encoder.width / encoder.heads),
        size_(encoder.width * encoder.items),
        bias_stride_(encoder.set_bias_rows > 1 ? encoder.items : 0),
        scale_(1 / std::sqrt(static_cast<float>(head_width_))) {}

  /// qkv [3 * width, items], set_bias [rows, keys] -> shares [heads, queries, keys], out [width, items]
  HWY_NOINLINE void forward(const Vector* qkv, const Vector* set_bias, Vector* shares, Vector* out) const {
    for (int64_t head = 0; head < heads_; ++head, shares += items_ * items_) {
      const int64_t first = head * head_width_ * items_;
      const Vector* queries = qkv + first;
      const Vector* keys = queries + size_;
      const Vector* values = keys + size_;
      for (int64_t query = 0; query < items_; ++query) {
        const Items seen = pairs_.keys_of(head, query);
        Vector* row = shares + (query * items_);
        const Vector* key_bias = set_bias + (((head * items_) + query) * bias_stride_);
        const float* pair_bias = pairs_.bias_of(head, query);
        const auto bias = [=](int key) HWY_ATTR { return key_bias[key] + all(pair_bias[key]); };
        dot_products(queries + query, keys, seen, bias, row);
        softmax(seen, row);
        weighted_sum(row, 1, values, seen, out + first + query);
      }
    }
  }

  /// `scores` is room for the gradient of one head's scores, [queries, keys].
  HWY_NOINLINE void backward(const Vector* qkv, const Vector* shares, const Vector* out_gradient, Vector* scores,
                             Vector* qkv_gradient) const {
    for (int64_t head = 0; head < heads_; ++head, shares += items_ * items_) {
      const int64_t queries = head * head_width_ * items_;
      const int64_t keys = queries + size_;
      const int64_t values = keys + size_;
      for (int64_t query = 0; query < items_; ++query) {
        const Items seen = pairs_.keys_of(head, query);
        const Vector* row_shares = shares + (query * items_);
        Vector* row = scores + (query * items_);
        const auto zero = [](int /*key*/) HWY_ATTR { return all(0); };
        dot_products(out_gradient + queries + query, qkv + values, seen, zero, row);
        Vector mean = all(0);
        for (const int key : seen) mean += row[key] * row_shares[key];
        for (const int key : seen) row[key] = (row[key] - mean) * row_shares[key];
        weighted_sum(row, 1, qkv + keys, seen, qkv_gradient + queries + query);
      }
      for (int64_t key = 0; key < items_; ++key) {
        const Items seeing = pairs_.queries_of(head, key);
        weighted_sum(scores + key, items_, qkv + queries, seeing, qkv_gradient + keys + key);
        weighted_sum(shares + key, items_, out_gradient + queries, seeing, qkv_gradient + values + key);
      }
    }
  }

 private:
  using Items = std::span<const int>;

  /// This many of a head's columns are held in registers at a time. The rest go in smaller groups.
  static constexpr int held = 8;

  /// For each of `items`, out[item] = start(item) + the scaled dot product of `one` with that item of `many`, over a
  /// head's columns.
  template <int Columns = held, typename Start>
  HWY_INLINE void dot_products(const Vector* one, const Vector* many, Items items, Start start, Vector* out,
                               int64_t column = 0) const {
    const int64_t stride = items_;
    const int64_t row = stride * lane_count;
    for (; column + Columns <= head_width_; column += Columns) {
      Vector factors[Columns];
      for (int at = 0; at < Columns; ++at) factors[at] = one[(column + at) * stride] * all(scale_);
      for (const int item : items) {
        const float* other = floats(many + (column * stride) + item);
        Vector sum = column == 0 ? start(item) : out[item];
        for (int at = 0; at < Columns; ++at) sum = hn::MulAdd(factors[at], hn::Load(tag, other + (at * row)), sum);
        out[item] = sum;
      }
    }
    if constexpr (Columns > 1) dot_products<Columns / 2>(one, many, items, start, out, column);
  }

  /// For each of a head's columns, `out` is the sum over `items` of weights[item * weight_stride] * that item of
  /// `many`.
  template <int Columns = held>
  HWY_INLINE void weighted_sum(const Vector* weights, int64_t weight_stride, const Vector* many, Items items,
                               Vector* out, int64_t column = 0) const {
    const int64_t stride = items_;
    const int64_t row = stride * lane_count;
    for (; column + Columns <= head_width_; column += Columns) {
      Vector sums[Columns];
      for (int at = 0; at < Columns; ++at) sums[at] = all(0);
      for (const int item : items) {
        const float* other = floats(many + (column * stride) + item);
        const Vector weight = weights[item * weight_stride];
        for (int at = 0; at < Columns; ++at) sums[at] = hn::MulAdd(weight, hn::Load(tag, other + (at * row)), sums[at]);
      }
      for (int at = 0; at < Columns; ++at) out[(column + at) * stride] = sums[at];
    }
    if constexpr (Columns > 1) weighted_sum<Columns / 2>(weights, weight_stride, many, items, out, column);
  }

  static HWY_INLINE void softmax(Items items, Vector* row) {
    Vector most = all(-INFINITY);
    for (const int item : items) most = hn::Max(most, row[item]);
    Vector sum = all(0);
    for (const int item : items) {  // tiny shares become 0, as denormal numbers are slow
      const Vector gap = row[item] - most;
      sum += row[item] = hn::IfThenZeroElse(gap < all(-30), exponential(gap));
    }
    const Vector inverse = all(1) / sum;
    for (const int item : items) row[item] *= inverse;
  }

  const AttentionPairs& pairs_;
  int64_t items_, heads_, head_width_;
  int64_t size_;         ///< The vectors in the queries of all heads, and likewise in the keys and in the values.
  int64_t bias_stride_;  ///< From one query's row of the sets' own bias to the next. 0 if they share one.
  float scale_;
};

}  // namespace archcast::neural::lanes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#endif
