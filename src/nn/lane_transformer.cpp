#include <array>
#include <cmath>
#include <utility>

#include "nn/lane_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/lane_transformer.cpp"
#include <hwy/foreach_target.h>

#include "nn/lane_math.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector type's alignment
HWY_BEFORE_NAMESPACE();
namespace archcast::lanes::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> tag;
using Vector = hn::Vec<decltype(tag)>;
constexpr int64_t lanes = hn::MaxLanes(tag);

HWY_INLINE Vector all(float value) { return hn::Set(tag, value); }
HWY_INLINE Vector sigmoid(Vector x) { return all(1) / (all(1) + hn::Exp(tag, hn::Min(hn::Neg(x), all(40)))); }

HWY_INLINE Vector dot(const Vector* a, const Vector* b, int64_t count) {
  Vector sum = all(0);
  for (int64_t at = 0; at < count; ++at) sum = hn::MulAdd(a[at], b[at], sum);
  return sum;
}

HWY_INLINE void add_scaled(Vector* to, Vector scale, const Vector* from, int64_t count) {
  for (int64_t at = 0; at < count; ++at) to[at] = hn::MulAdd(scale, from[at], to[at]);
}

/// A layer's weight and bias, and their gradients if those are wanted.
struct Layer {
  const float *weight, *bias;
  float *weight_gradient, *bias_gradient;
};

/// Hands out the parts of one piece of memory.
struct Arena {
  Vector* next;
  Vector* take(int64_t count) { return std::exchange(next, next + count); }
};

/// What a layer norm keeps: [items, width] before and after its weights, and [items].
struct Normed {
  Vector *unit, *out, *inverse_deviation;
  Normed(const Encoder& e, Arena& arena)
      : unit(arena.take(e.items * e.width)),
        out(arena.take(e.items * e.width)),
        inverse_deviation(arena.take(e.items)) {}
};

/// What a block keeps. Encoder::kept_size() adds these up.
struct Kept {
  Normed first, second;
  Vector *qkv, *shares, *attended, *wide, *activated;
  Kept(const Encoder& e, Arena& arena)
      : first(e, arena),
        second(e, arena),
        qkv(arena.take(3 * e.items * e.width)),
        shares(arena.take(e.heads * e.items * e.items)),
        attended(arena.take(e.items * e.width)),
        wide(arena.take(e.items * e.feedforward)),
        activated(arena.take(e.items * e.feedforward)) {}
};

/// One tile of sets, as [items, columns] of vectors.
class Tile {
 public:
  Tile(const Encoder& encoder, float* const* gradients)
      : e_(encoder),
        gradients_(gradients),
        size_(e_.items * e_.width),
        head_width_(e_.width / e_.heads),
        memory_(hwy::AllocateAligned<float>(lanes * ((5 * size_) + (e_.items * (2 + e_.feedforward))))) {
    Arena arena{reinterpret_cast<Vector*>(memory_.get())};
    x_ = arena.take(size_);
    narrow_ = arena.take(size_);
    qkv_ = arena.take(3 * size_);
    wide_ = arena.take(e_.items * e_.feedforward);
    key_bias_ = arena.take(e_.items);
    scores_ = arena.take(e_.items);
    for (int64_t query = 0; query < e_.heads * e_.items; ++query) {
      auto& keys = keys_.emplace_back();
      for (int64_t key = 0; key < e_.items; ++key) {
        if (e_.pair_bias == nullptr || e_.pair_bias[(query * e_.items) + key] > -1000) keys.push_back(key);
      }
    }
  }

  /// With `keep`, each block takes the next part of `arena`. Otherwise they share its start.
  void forward(int64_t tile, const float* x, float* out, Arena arena, bool keep) {
    gather(tile, x, size_, x_);
    gather(tile, e_.key_bias, e_.items, key_bias_);
    const Normed last(e_, arena);
    for (int64_t block = 0; block < e_.layers; ++block) {
      Arena own = arena;
      const Kept kept(e_, keep ? arena : own);
      normalise(layer(block, 0), kept.first);
      linear<false>(layer(block, 1), kept.first.out, e_.width, kept.qkv, 3 * e_.width);
      attend(kept);
      linear<true>(layer(block, 2), kept.attended, e_.width, x_, e_.width);
      normalise(layer(block, 3), kept.second);
      linear<false>(layer(block, 4), kept.second.out, e_.width, kept.wide, e_.feedforward);
      for (int64_t at = 0; at < e_.items * e_.feedforward; ++at) {
        const Vector value = kept.wide[at];
        const Vector gate = sigmoid(value);
        kept.activated[at] = value * gate;
        if (keep) kept.wide[at] = gate * (all(1) + value - (value * gate));  // from here on, the slope
      }
      linear<true>(layer(block, 5), kept.activated, e_.feedforward, x_, e_.width);
    }
    normalise(layer(e_.layers, 0), last);
    scatter(tile, last.out, out);
  }

  /// Here `x_` is the gradient of the residual stream.
  void backward(int64_t tile, const float* out_gradient, float* x_gradient, Arena arena) {
    const Normed last(e_, arena);
    std::vector<Kept> blocks;
    while (blocks.size() < e_.layers) blocks.emplace_back(e_, arena);
    gather(tile, out_gradient, size_, narrow_);
    std::fill_n(x_, size_, all(0));
    normalise_backward(layer(e_.layers, 0), last);
    for (int64_t block = e_.layers - 1; block >= 0; --block) {
      const Kept& kept = blocks[block];
      linear_backward(layer(block, 5), kept.activated, e_.feedforward, x_, e_.width, wide_);
      for (int64_t at = 0; at < e_.items * e_.feedforward; ++at) wide_[at] *= kept.wide[at];
      linear_backward(layer(block, 4), kept.second.out, e_.width, wide_, e_.feedforward, narrow_);
      normalise_backward(layer(block, 3), kept.second);
      linear_backward(layer(block, 2), kept.attended, e_.width, x_, e_.width, narrow_);
      attend_backward(kept);
      linear_backward(layer(block, 1), kept.first.out, e_.width, qkv_, 3 * e_.width, narrow_);
      normalise_backward(layer(block, 0), kept.first);
    }
    scatter(tile, x_, x_gradient);
  }

 private:
  Layer layer(int64_t block, int64_t index) const {
    const int64_t at = (block * Encoder::block_parameters) + (2 * index);
    if (gradients_ == nullptr) return {e_.parameters[at], e_.parameters[at + 1]};
    return {e_.parameters[at], e_.parameters[at + 1], gradients_[at], gradients_[at + 1]};
  }

  /// Lanes past the last set get zeros, so that they add nothing to the gradients.
  void gather(int64_t tile, const float* from, int64_t size, Vector* to) const {
    const int64_t sets = from == nullptr ? 0 : std::min(lanes, e_.sets - (tile * lanes));
    if (sets < lanes) std::fill_n(to, size, all(0));
    for (int64_t set = 0; set < sets; ++set) {
      for (int64_t at = 0; at < size; ++at)
        reinterpret_cast<float*>(to + at)[set] = from[(((tile * lanes) + set) * size) + at];
    }
  }

  void scatter(int64_t tile, const Vector* from, float* to) const {
    for (int64_t set = 0; set < std::min(lanes, e_.sets - (tile * lanes)); ++set) {
      for (int64_t at = 0; at < size_; ++at)
        to[(((tile * lanes) + set) * size_) + at] = reinterpret_cast<const float*>(from + at)[set];
    }
  }

  template <bool Add>
  void apply(Matrix<float> weights, const float* bias, const Vector* in, Vector* out) const {
    multiply<4, Add, float>(e_.items, {reinterpret_cast<const float*>(in), weights.inputs * lanes, lanes}, weights,
                            bias, {reinterpret_cast<float*>(out), weights.outputs * lanes, lanes});
  }

  template <bool Add>
  void linear(const Layer& layer, const Vector* in, int64_t inputs, Vector* out, int64_t outputs) const {
    apply<Add>({layer.weight, outputs, inputs, inputs, 1}, layer.bias, in, out);
  }

  void linear_backward(const Layer& layer, const Vector* in, int64_t inputs, const Vector* gradient, int64_t outputs,
                       Vector* in_gradient) const {
    apply<false>({layer.weight, inputs, outputs, 1, inputs}, nullptr, gradient, in_gradient);
    if (gradients_ == nullptr) return;
    for (int64_t output = 0; output < outputs; ++output) {
      Vector sum = all(0);
      for (int64_t item = 0; item < e_.items; ++item) sum += gradient[(item * outputs) + output];
      layer.bias_gradient[output] += hn::ReduceSum(tag, sum);
    }
    for (int64_t output = 0; output < outputs; output += lanes / 4) {
      for (int64_t input = 0; input < inputs; input += 4)
        add_outer_products(gradient, output, outputs, in, input, inputs, layer.weight_gradient);
    }
  }

  /// For as many weights as there are lanes, so that adding up the lanes of all their sums ends in one vector.
  HWY_INLINE void add_outer_products(const Vector* gradient, int64_t output, int64_t outputs, const Vector* in,
                                     int64_t input, int64_t inputs, float* to) const {
    Vector sums[lanes];
#pragma GCC unroll 16
    for (Vector& sum : sums) sum = all(0);
    for (int64_t item = 0; item < e_.items; ++item, gradient += outputs, in += inputs) {
#pragma GCC unroll 16
      for (int at = 0; at < lanes; ++at)
        sums[at] = hn::MulAdd(gradient[std::min(output + (at / 4), outputs - 1)],
                              in[std::min(input + (at % 4), inputs - 1)], sums[at]);
    }
#pragma GCC unroll 16
    for (int at = 0; at < lanes - 1; ++at) {  // a queue of pairs, which wraps around
      const Vector low = sums[2 * at % lanes];
      const Vector high = sums[((2 * at) + 1) % lanes];
      sums[at] = hn::ConcatEven(tag, high, low) + hn::ConcatOdd(tag, high, low);
    }
    HWY_ALIGN float totals[lanes];
    hn::Store(sums[lanes - 2], tag, totals);
    for (int64_t row = 0; row < std::min(lanes / 4, outputs - output); ++row) {
      constexpr hn::FixedTag<float, 4> four;
      float* place = to + ((output + row) * inputs) + input;
      if (input + 4 <= inputs) hn::StoreU(hn::LoadU(four, place) + hn::Load(four, totals + (4 * row)), four, place);
      for (int64_t at = 0; input + 4 > inputs && input + at < inputs; ++at) place[at] += totals[(4 * row) + at];
    }
  }

  void normalise(const Layer& layer, const Normed& normed) const {
    const Vector share = all(1.0F / e_.width);
    for (int64_t item = 0; item < e_.items; ++item) {
      const Vector* x = x_ + (item * e_.width);
      Vector* unit = normed.unit + (item * e_.width);
      Vector mean = all(0);
      for (int64_t at = 0; at < e_.width; ++at) mean += x[at];
      for (int64_t at = 0; at < e_.width; ++at) unit[at] = hn::NegMulAdd(mean, share, x[at]);
      const Vector scale = normed.inverse_deviation[item] =
          all(1) / hn::Sqrt(hn::MulAdd(dot(unit, unit, e_.width), share, all(1e-5F)));
      for (int64_t at = 0; at < e_.width; ++at)
        normed.out[(item * e_.width) + at] = hn::MulAdd(unit[at] *= scale, all(layer.weight[at]), all(layer.bias[at]));
    }
  }

  /// From the gradient in `narrow_`, which it overwrites, to that in `x_`.
  void normalise_backward(const Layer& layer, const Normed& normed) const {
    for (int64_t column = 0; column < e_.width && gradients_ != nullptr; ++column) {
      Vector weight = all(0);
      Vector bias = all(0);
      for (int64_t at = column; at < size_; at += e_.width) {
        weight = hn::MulAdd(narrow_[at], normed.unit[at], weight);
        bias += narrow_[at];
      }
      layer.weight_gradient[column] += hn::ReduceSum(tag, weight);
      layer.bias_gradient[column] += hn::ReduceSum(tag, bias);
    }
    const Vector share = all(1.0F / e_.width);
    for (int64_t item = 0; item < e_.items; ++item) {
      Vector* gradient = narrow_ + (item * e_.width);
      const Vector* unit = normed.unit + (item * e_.width);
      Vector mean = all(0);
      for (int64_t at = 0; at < e_.width; ++at) mean += gradient[at] *= all(layer.weight[at]);
      const Vector along = dot(gradient, unit, e_.width);
      for (int64_t at = 0; at < e_.width; ++at)
        x_[(item * e_.width) + at] +=
            normed.inverse_deviation[item] * hn::NegMulAdd(hn::MulAdd(unit[at], along, mean), share, gradient[at]);
    }
  }

  /// Where an item's query (part 0), key (1) or value (2) starts for a head.
  int64_t place(int64_t item, int part, int64_t head) const {
    return (((3 * item) + part) * e_.width) + (head * head_width_);
  }

  void attend(const Kept& kept) const {
    const Vector scale = all(1 / std::sqrt(static_cast<float>(head_width_)));
    std::fill_n(kept.attended, size_, all(0));
    for (int64_t row = 0; row < e_.heads * e_.items; ++row) {
      const int64_t head = row / e_.items;
      const int64_t query = row % e_.items;
      Vector* shares = kept.shares + (row * e_.items);
      Vector most = all(-INFINITY);
      for (const int64_t key : keys_[row]) {
        const Vector bias = key_bias_[key] + all(e_.pair_bias == nullptr ? 0 : e_.pair_bias[(row * e_.items) + key]);
        most = hn::Max(
            most, shares[key] = hn::MulAdd(
                      dot(kept.qkv + place(query, 0, head), kept.qkv + place(key, 1, head), head_width_), scale, bias));
      }
      Vector sum = all(0);
      for (const int64_t key : keys_[row]) {  // tiny shares become 0, as denormal numbers are slow
        const Vector gap = shares[key] - most;
        sum += shares[key] = hn::IfThenZeroElse(gap < all(-30), hn::Exp(tag, gap));
      }
      const Vector inverse = all(1) / sum;
      for (const int64_t key : keys_[row])
        add_scaled(kept.attended + (query * e_.width) + (head * head_width_), shares[key] *= inverse,
                   kept.qkv + place(key, 2, head), head_width_);
    }
  }

  /// From the gradient in `narrow_` to that in `qkv_`.
  void attend_backward(const Kept& kept) const {
    const Vector scale = all(1 / std::sqrt(static_cast<float>(head_width_)));
    std::fill_n(qkv_, 3 * size_, all(0));
    for (int64_t row = 0; row < e_.heads * e_.items; ++row) {
      const int64_t head = row / e_.items;
      const int64_t query = row % e_.items;
      const Vector* shares = kept.shares + (row * e_.items);
      const Vector* gradient = narrow_ + (query * e_.width) + (head * head_width_);
      const Vector mean = dot(gradient, kept.attended + (gradient - narrow_), head_width_);
      for (const int64_t key : keys_[row]) {
        scores_[key] = (dot(gradient, kept.qkv + place(key, 2, head), head_width_) - mean) * shares[key] * scale;
        add_scaled(qkv_ + place(key, 2, head), shares[key], gradient, head_width_);
      }
      for (const int64_t key : keys_[row]) {
        add_scaled(qkv_ + place(query, 0, head), scores_[key], kept.qkv + place(key, 1, head), head_width_);
        add_scaled(qkv_ + place(key, 1, head), scores_[key], kept.qkv + place(query, 0, head), head_width_);
      }
    }
  }

  const Encoder e_;
  float* const* gradients_;
  int64_t size_, head_width_;
  Buffer<float> memory_;
  Vector *x_, *narrow_, *qkv_, *wide_, *key_bias_, *scores_;
  std::vector<std::vector<int64_t>> keys_;  ///< For each head and query, those that it may attend to.
};

void forward_tiles(const Encoder& encoder, int64_t first, int64_t end, const float* x, float* out, float* kept) {
  Encoder one_block = encoder;
  one_block.layers = 1;
  const auto scratch = hwy::AllocateAligned<float>(kept == nullptr ? one_block.kept_size() : 1);
  Tile tile(encoder, nullptr);
  for (int64_t at = first; at < end; ++at)
    tile.forward(at, x, out,
                 {reinterpret_cast<Vector*>(kept == nullptr ? scratch.get() : kept + (at * encoder.kept_size()))},
                 kept != nullptr);
}

void backward_tiles(const Encoder& encoder, int64_t first, int64_t end, const float* kept, const float* out_gradient,
                    float* x_gradient, float* const* gradients) {
  Tile tile(encoder, gradients);
  for (int64_t at = first; at < end; ++at)
    tile.backward(at, out_gradient, x_gradient,
                  {reinterpret_cast<Vector*>(const_cast<float*>(kept) + (at * encoder.kept_size()))});
}

int64_t lane_count() { return lanes; }

}  // namespace
}  // namespace archcast::lanes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace archcast::lanes {

HWY_EXPORT(lane_count);
HWY_EXPORT(forward_tiles);
HWY_EXPORT(backward_tiles);

std::int64_t tile_size() { return HWY_DYNAMIC_DISPATCH(lane_count)(); }

std::int64_t Encoder::kept_size() const {
  const std::int64_t norm = (2 * width) + 1;
  return tile_size() * items * (norm + (layers * ((2 * norm) + (4 * width) + (heads * items) + (2 * feedforward))));
}

void encode(const Encoder& encoder, std::int64_t first, std::int64_t end, const float* x, float* out, float* kept) {
  HWY_DYNAMIC_DISPATCH(forward_tiles)(encoder, first, end, x, out, kept);
}

void encode_backward(const Encoder& encoder, std::int64_t first, std::int64_t end, const float* kept,
                     const float* out_gradient, float* x_gradient, float* const* gradients) {
  HWY_DYNAMIC_DISPATCH(backward_tiles)(encoder, first, end, kept, out_gradient, x_gradient, gradients);
}

}  // namespace archcast::lanes
#endif
