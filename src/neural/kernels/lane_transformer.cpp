// A pre-norm transformer and its gradient, for one tile of sets at a time. Each set has a lane of its own.
//
// Activations are [columns, items] of vectors. Read as floats that is a matrix [columns, items * lanes], so a linear
// layer is one matrix product, and layer norms and attention need no sums across lanes.
//
// The forward pass keeps only each block's input. The backward pass runs the block again, which is quicker than
// writing all of a batch's activations to main memory and reading them back.
#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "neural/kernels/cpu_kernels.hpp"
#include "neural/kernels/lane_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neural/kernels/lane_transformer.cpp"
#include <hwy/foreach_target.h>

#include "neural/kernels/lane_attention.hpp"

HWY_BEFORE_NAMESPACE();
namespace archcast::neural::lanes::HWY_NAMESPACE {
namespace {

/// A block's layers, in the order of Encoder::parameters. The last norm is the first layer of a block past the last.
enum Part : std::uint8_t { before_attention, qkv, mix, before_feedforward, widen, narrow };

/// A layer's weight and bias, and their gradients if those are wanted.
struct Layer {
  const float *weight, *bias;
  float *weight_gradient, *bias_gradient;
  int64_t inputs, outputs;
};

/// What a layer norm's backward pass needs.
struct Normed {
  Vector* unit;               ///< [width, items], before the norm's weight and bias
  Vector* inverse_deviation;  ///< [items]
};

/// Runs tiles one after another, in working memory of its own.
class Tile {
 public:
  Tile(const Encoder& encoder, float* const* gradients)
      : e_(encoder),
        attention_(encoder),
        gradients_(gradients),
        size_(e_.width * e_.items),
        row_(e_.items * lane_count) {
    const int64_t hidden = e_.feedforward * e_.items;
    const int64_t pairs = e_.items * e_.items;
    const std::array<std::pair<Vector**, int64_t>, 15> parts{{{&stream_, size_},
                                                              {&stream_gradient_, size_},
                                                              {&narrow_, size_},
                                                              {&wide_, std::max(3 * size_, hidden)},
                                                              {&scratch_, std::max({size_, hidden, pairs})},
                                                              {&set_bias_, e_.set_bias_rows * e_.items},
                                                              {&first_.unit, size_},
                                                              {&first_.inverse_deviation, e_.items},
                                                              {&second_.unit, size_},
                                                              {&second_.inverse_deviation, e_.items},
                                                              {&qkv_, 3 * size_},
                                                              {&shares_, e_.heads * pairs},
                                                              {&attended_, size_},
                                                              {&activated_, hidden},
                                                              {&slope_, hidden}}};
    int64_t total = 0;
    for (const auto& [place, vectors] : parts) total += vectors;
    memory_ = hwy::AllocateAligned<float>(total * lane_count);
    if (!memory_) throw std::bad_alloc();
    auto* next = reinterpret_cast<Vector*>(memory_.get());
    for (const auto& [place, vectors] : parts) *place = std::exchange(next, next + vectors);
  }

  /// `kept`, unless it is null, gets the input of each block and of the last norm: [layers + 1, width, items].
  void forward(int64_t tile, const float* x, float* out, Vector* kept) {
    gather(tile, x, e_.width, stream_);
    gather_set_bias(tile);
    for (int64_t block = 0; block < e_.layers; ++block) {
      if (kept != nullptr) std::copy_n(stream_, size_, kept + (block * size_));
      run_to_activation(block, false);
      add_linear(layer(block, narrow), activated_);
    }
    if (kept != nullptr) std::copy_n(stream_, size_, kept + (e_.layers * size_));
    normalise(layer(e_.layers, before_attention), first_);
    scatter(tile, narrow_, out);
  }

  void backward(int64_t tile, const float* out_gradient, float* x_gradient, const Vector* kept) {
    gather_set_bias(tile);
    std::copy_n(kept + (e_.layers * size_), size_, stream_);
    normalise(layer(e_.layers, before_attention), first_);
    gather(tile, out_gradient, e_.width, narrow_);
    std::fill_n(stream_gradient_, size_, all(0));
    normalise_backward(layer(e_.layers, before_attention), first_);
    for (int64_t block = e_.layers - 1; block >= 0; --block) {
      std::copy_n(kept + (block * size_), size_, stream_);
      run_to_activation(block, true);
      linear_backward(layer(block, narrow), activated_, stream_gradient_, wide_);
      activate_backward();
      normed_linear_backward(layer(block, before_feedforward), second_, layer(block, widen));
      linear_backward(layer(block, mix), attended_, stream_gradient_, narrow_);
      attention_.backward(qkv_, shares_, narrow_, scratch_, wide_);
      normed_linear_backward(layer(block, before_attention), first_, layer(block, qkv));
    }
    scatter(tile, stream_gradient_, x_gradient);
  }

 private:
  /// Runs a block on `stream_`, all but its last linear layer, whose output no gradient depends on.
  void run_to_activation(int64_t block, bool with_slope) const {
    normalise(layer(block, before_attention), first_);
    linear(layer(block, qkv), narrow_, qkv_);
    attention_.forward(qkv_, set_bias_, shares_, attended_);
    add_linear(layer(block, mix), attended_);
    normalise(layer(block, before_feedforward), second_);
    linear(layer(block, widen), narrow_, activated_);
    activate(with_slope);
  }

  Layer layer(int64_t block, Part part) const {
    const int64_t at = (block * Encoder::block_parameters) + (2 * part);
    Layer layer{e_.parameters[at], e_.parameters[at + 1], nullptr, nullptr, e_.width, e_.width};
    if (part == qkv) layer.outputs = 3 * e_.width;
    if (part == widen) layer.outputs = e_.feedforward;
    if (part == narrow) layer.inputs = e_.feedforward;
    if (gradients_ != nullptr) {
      layer.weight_gradient = gradients_[at];
      layer.bias_gradient = gradients_[at + 1];
    }
    return layer;
  }

  int64_t sets_in(int64_t tile) const { return std::min(lane_count, e_.sets - (tile * lane_count)); }

  /// Reads a tile of `from` [sets, items, columns]. Lanes past the last set get zeros, and add nothing to gradients.
  void gather(int64_t tile, const float* from, int64_t columns, Vector* to) const {
    if (sets_in(tile) < lane_count) std::fill_n(to, columns * e_.items, all(0));
    from += tile * row_ * columns;
    for (int64_t item = 0; item < e_.items; ++item)
      kernels::transpose(sets_in(tile), columns, {from + (item * columns), e_.items * columns}, floats(to + item),
                         row_);
  }

  void gather_set_bias(int64_t tile) const {
    if (e_.set_bias == nullptr) {
      std::fill_n(set_bias_, e_.items, all(0));
    } else {
      gather(tile, e_.set_bias, e_.set_bias_rows, set_bias_);
    }
  }

  /// Writes a tile of `to` [sets, items, width].
  void scatter(int64_t tile, const Vector* from, float* to) const {
    to += tile * lane_count * size_;
    for (int64_t item = 0; item < e_.items; ++item)
      kernels::transpose(e_.width, sets_in(tile), {floats(from + item), row_}, to + (item * e_.width), size_);
  }

  void linear(const Layer& layer, const Vector* in, Vector* out) const {
    kernels::multiply({layer.outputs, layer.inputs, row_}, {layer.weight, layer.inputs}, {floats(in), row_},
                      {layer.bias, 1, 0}, floats(out), row_);
  }

  /// Adds the layer's output to the residual stream.
  void add_linear(const Layer& layer, const Vector* in) const {
    linear(layer, in, narrow_);
    Vector* stream = stream_;
    const Vector* branch = narrow_;
    for (int64_t at = 0, size = size_; at < size; ++at) stream[at] += branch[at];
  }

  /// `in` is read before `in_gradient` is written, so they may be the same.
  void linear_backward(const Layer& layer, const Vector* in, const Vector* gradient, Vector* in_gradient) const {
    if (gradients_ != nullptr) {
      kernels::transpose(layer.inputs, row_, {floats(in), row_}, floats(scratch_), layer.inputs);
      kernels::multiply({layer.outputs, row_, layer.inputs}, {floats(gradient), row_}, {floats(scratch_), layer.inputs},
                        {layer.weight_gradient, layer.inputs}, layer.weight_gradient, layer.inputs);
      for (int64_t output = 0; output < layer.outputs; ++output) {
        Vector sum = all(0);
        for (int64_t item = 0; item < e_.items; ++item) sum += gradient[(output * e_.items) + item];
        layer.bias_gradient[output] += hn::ReduceSum(tag, sum);
      }
    }
    kernels::multiply({layer.inputs, layer.outputs, row_}, {layer.weight, 1, layer.inputs}, {floats(gradient), row_},
                      {}, floats(in_gradient), row_);
  }

  /// Takes the gradient in `wide_` back through a linear layer and the norm before it, and adds it to the stream's.
  void normed_linear_backward(const Layer& norm, const Normed& normed, const Layer& layer) const {
    if (gradients_ != nullptr) scale_and_shift(norm, normed);  // the layer's input
    linear_backward(layer, narrow_, wide_, narrow_);
    normalise_backward(norm, normed);
  }

  /// Applies SiLU to `activated_` in place.
  HWY_NOINLINE void activate(bool with_slope) const {
    Vector* values = activated_;
    Vector* slope = slope_;
    for (int64_t at = 0, size = e_.feedforward * e_.items; at < size; ++at) {
      const Vector value = values[at];
      const Vector gate = sigmoid(value);
      const Vector activated = values[at] = value * gate;
      if (with_slope) slope[at] = hn::MulAdd(gate, value - activated, gate);
    }
  }

  void activate_backward() const {
    Vector* gradient = wide_;
    const Vector* slope = slope_;
    for (int64_t at = 0, size = e_.feedforward * e_.items; at < size; ++at) gradient[at] *= slope[at];
  }

  /// Writes the layer norm of `stream_` to `narrow_`.
  HWY_NOINLINE void normalise(const Layer& layer, Normed normed) const {
    const int64_t items = e_.items;
    const int64_t size = size_;
    const Vector* x = stream_;
    const Vector share = all(1.0F / e_.width);
    for (int64_t item = 0; item < items; ++item) {
      Vector mean = all(0);
      for (int64_t at = item; at < size; at += items) mean += x[at];
      mean *= share;
      Vector squares = all(0);
      for (int64_t at = item; at < size; at += items) squares += (x[at] - mean) * (x[at] - mean);
      scratch_[item] = mean;
      normed.inverse_deviation[item] = all(1) / hn::Sqrt(hn::MulAdd(squares, share, all(1e-5F)));
    }
    const Vector* means = scratch_;
    for (int64_t first = 0; first < size; first += items) {
      for (int64_t item = 0; item < items; ++item)
        normed.unit[first + item] = (x[first + item] - means[item]) * normed.inverse_deviation[item];
    }
    scale_and_shift(layer, normed);
  }

  /// Applies a norm's weight and bias, and writes the result to `narrow_`.
  HWY_NOINLINE void scale_and_shift(const Layer& layer, Normed normed) const {
    const int64_t items = e_.items;
    Vector* out = narrow_;
    for (int64_t column = 0; column < e_.width; ++column) {
      const Vector weight = all(layer.weight[column]);
      const Vector bias = all(layer.bias[column]);
      for (int64_t at = column * items; at < (column + 1) * items; ++at)
        out[at] = hn::MulAdd(normed.unit[at], weight, bias);
    }
  }

  /// Takes the gradient in `narrow_`, which it overwrites, back through a layer norm and adds it to the stream's.
  HWY_NOINLINE void normalise_backward(const Layer& layer, Normed normed) const {
    const int64_t items = e_.items;
    const int64_t size = size_;
    Vector* gradient = narrow_;
    Vector* stream = stream_gradient_;
    for (int64_t column = 0; column < e_.width; ++column) {
      const Vector weight = all(layer.weight[column]);
      Vector weight_gradient = all(0);
      Vector bias_gradient = all(0);
      for (int64_t at = column * items; at < (column + 1) * items; ++at) {
        weight_gradient = hn::MulAdd(gradient[at], normed.unit[at], weight_gradient);
        bias_gradient += gradient[at];
        gradient[at] *= weight;
      }
      if (gradients_ == nullptr) continue;
      layer.weight_gradient[column] += hn::ReduceSum(tag, weight_gradient);
      layer.bias_gradient[column] += hn::ReduceSum(tag, bias_gradient);
    }
    const Vector share = all(1.0F / e_.width);
    for (int64_t item = 0; item < items; ++item) {
      Vector sum = all(0);
      Vector along = all(0);
      for (int64_t at = item; at < size; at += items) {
        sum += gradient[at];
        along = hn::MulAdd(gradient[at], normed.unit[at], along);
      }
      const Vector scale = normed.inverse_deviation[item];
      for (int64_t at = item; at < size; at += items)
        stream[at] += scale * hn::NegMulAdd(hn::MulAdd(normed.unit[at], along, sum), share, gradient[at]);
    }
  }

  const Encoder e_;
  const Attention attention_;
  float* const* gradients_;
  int64_t size_;                               ///< The vectors in [width, items].
  int64_t row_;                                ///< The floats in one column of all items.
  hwy::AlignedFreeUniquePtr<float[]> memory_;  // NOLINT(modernize-avoid-c-arrays): Highway's own type
  Vector *stream_, *stream_gradient_;          ///< The residual stream, [width, items].
  Vector *narrow_, *wide_;                     ///< What passes between the layers of a branch, forwards or backwards.
  Vector* scratch_;                            ///< Holds nothing from one call of a method to the next.
  Vector* set_bias_;

  // The activations of the block that ran last.
  Normed first_, second_;
  Vector *qkv_, *shares_, *attended_;
  Vector *activated_, *slope_;  ///< SiLU's value and derivative, each [feedforward, items].
};

void forward_tiles(const Encoder& encoder, int64_t first, int64_t end, const float* x, float* out, float* kept) {
  Tile tile(encoder, nullptr);
  for (int64_t at = first; at < end; ++at)
    tile.forward(at, x, out, kept == nullptr ? nullptr : reinterpret_cast<Vector*>(kept + (at * encoder.kept_size())));
}

void backward_tiles(const Encoder& encoder, int64_t first, int64_t end, const float* kept, const float* out_gradient,
                    float* x_gradient, float* const* gradients) {
  Tile tile(encoder, gradients);
  for (int64_t at = first; at < end; ++at)
    tile.backward(at, out_gradient, x_gradient, reinterpret_cast<const Vector*>(kept + (at * encoder.kept_size())));
}

int64_t sets_in_tile() { return lane_count; }

}  // namespace
}  // namespace archcast::neural::lanes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace archcast::neural::lanes {

HWY_EXPORT(sets_in_tile);
HWY_EXPORT(forward_tiles);
HWY_EXPORT(backward_tiles);

std::int64_t tile_size() { return HWY_DYNAMIC_DISPATCH(sets_in_tile)(); }

AttentionPairs::AttentionPairs(std::int64_t heads, std::int64_t items, const float* bias)
    : items_(items), bias_(heads * items * items) {
  constexpr float hidden = -1000;  // a pair with a lower bias gets no share
  if (bias != nullptr) std::copy_n(bias, bias_.size(), bias_.begin());
  for (std::int64_t head = 0; head < heads; ++head) {
    for (int item = 0; item < items; ++item) {
      for (int other = 0; other < items; ++other) {
        if (bias_of(head, item)[other] > hidden) keys_.items.push_back(other);
        if (bias_of(head, other)[item] > hidden) queries_.items.push_back(other);
      }
      keys_.starts.push_back(keys_.items.size());
      queries_.starts.push_back(queries_.items.size());
    }
  }
}

std::int64_t Encoder::kept_size() const { return tile_size() * (layers + 1) * width * items; }

void encode(const Encoder& encoder, std::int64_t first, std::int64_t end, const float* x, float* out, float* kept) {
  HWY_DYNAMIC_DISPATCH(forward_tiles)(encoder, first, end, x, out, kept);
}

void encode_backward(const Encoder& encoder, std::int64_t first, std::int64_t end, const float* kept,
                     const float* out_gradient, float* x_gradient, float* const* gradients) {
  HWY_DYNAMIC_DISPATCH(backward_tiles)(encoder, first, end, kept, out_gradient, x_gradient, gradients);
}

}  // namespace archcast::neural::lanes
#endif
