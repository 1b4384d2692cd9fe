#pragma once

#include <cstdint>
#include <span>
#include <vector>

/// CPU kernels that give each lane of a vector register a row or a set of its own. Attention, layer norms and narrow
/// layers are then plain loops at full vector width whatever their sizes, and a whole model runs while a few rows are
/// in the cache. Highway picks the instruction set at run time. A row's result does not depend on the other rows.
namespace archcast::neural::lanes {

/// The sets in one tile.
std::int64_t tile_size();

/// The pairs of items that each head attends to. The kernel skips the others.
class AttentionPairs {
 public:
  /// `bias` is added to the scores. It is [heads, queries, keys], or null. A very low one hides its pair.
  AttentionPairs(std::int64_t heads, std::int64_t items, const float* bias);

  std::span<const int> keys_of(std::int64_t head, std::int64_t query) const { return keys_[(head * items_) + query]; }
  std::span<const int> queries_of(std::int64_t head, std::int64_t key) const { return queries_[(head * items_) + key]; }
  /// [keys]
  const float* bias_of(std::int64_t head, std::int64_t query) const {
    return &bias_[((head * items_) + query) * items_];
  }

 private:
  /// Lists of items, stored one after another.
  struct Lists {
    std::vector<int> items;
    std::vector<std::size_t> starts{0};
    std::span<const int> operator[](std::int64_t list) const {
      return {items.data() + starts[list], items.data() + starts[list + 1]};
    }
  };

  std::int64_t items_;
  std::vector<float> bias_;
  Lists keys_, queries_;
};

/// Pre-norm transformer blocks and a last layer norm, as TransformerImpl has them.
struct Encoder {
  static constexpr int block_parameters = 12;

  std::int64_t sets, items, width, heads, feedforward, layers;
  const AttentionPairs* pairs;
  /// What each set adds to its own scores: [sets, keys, set_bias_rows], or null.
  const float* set_bias;
  /// 1 if that bias depends on the key alone, and otherwise heads * queries.
  std::int64_t set_bias_rows = 1;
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

}  // namespace archcast::neural::lanes
