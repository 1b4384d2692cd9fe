// The network of one point of the space `transformer`.
#pragma once

#include <array>
#include <vector>

#include "graph/operator_writer.hpp"

namespace archcast::space {

struct TransformerDesign {
  enum class Family : std::uint8_t { decoder, encoder, vision };
  static constexpr std::array family_names{"decoder", "encoder", "vision"};
  /// What follows the last layer: a score for each token of the vocabulary or each class, BERT's pooler, or nothing.
  enum class Head : std::uint8_t { tokens, classes, pooler, none };
  static constexpr std::array head_names{"tokens", "classes", "pooler", "none"};
  struct Layer {
    std::int64_t heads = 0;
    std::int64_t mlp_width = 0;
  };

  Family family = Family::decoder;
  Head head = Head::tokens;
  std::int64_t embed_dim = 0;
  std::vector<Layer> layers;
  std::int64_t head_size = 0;
  std::int64_t kv_heads = 0;  ///< 0 for as many as a layer has heads.
  bool gated = false;         ///< Its MLP is Llama's, with SiLU and three matrices. Otherwise it has GELU and two.
  bool bias = true;           ///< In the attention and the MLP.
  bool rms_norm = false;
  bool rotary = false;  ///< Otherwise its positions are learned.
  bool tied = true;     ///< The head of tokens has the weights of their embedding.
  std::int64_t vocabulary = 0, context = 0, token_types = 0;
  std::int64_t image_size = 0, patch_size = 0, classes = 0;
  std::int64_t batch = 1, tokens = 0, past_tokens = 0;

  std::int64_t kv_heads_of(std::int64_t heads) const { return kv_heads > 0 ? kv_heads : heads; }
  /// Throws a UserError if there is no such network.
  void check() const;
  /// In float32.
  double kv_cache_bytes() const;
};

/// In the patterns that PyTorch's exporter writes.
void write_transformer(const TransformerDesign& design, graph::OperatorWriter& net);

}  // namespace archcast::space
