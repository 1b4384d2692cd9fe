#pragma once

#include "model/network_options.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// What attention adds to the score of a pair that may not attend.
inline constexpr double masked_out = -1e4;

/// Pre-norm self-attention blocks, with a last layer norm.
class TransformerImpl : public torch::nn::Module {
 public:
  explicit TransformerImpl(const model::TransformerOptions& options);

  /// x [batch, items, width]. `bias`, if defined, broadcasts to [batch, heads, items, items].
  /// `layers`, if given, gets each block's output.
  Tensor forward(Tensor x, const Tensor& bias, std::vector<Tensor>* layers = nullptr);

 private:
  struct Block {
    torch::nn::LayerNorm before_attention, before_feedforward;
    torch::nn::Linear qkv, mix, widen, narrow;
  };

  model::TransformerOptions options_;
  std::vector<Block> blocks_;
  torch::nn::LayerNorm norm_{nullptr};
  std::vector<Tensor> ordered_;  ///< The parameters, as the fused kernel takes them.
};
TORCH_MODULE(Transformer);

/// A transformer over a graph's nodes. Its heads take turns to see a node's ancestors, its descendants, its neighbours
/// and all nodes, and always the node itself.
class GraphEncoderImpl : public torch::nn::Module {
 public:
  /// How it tells nodes apart, beyond their operations. By degrees, no result depends on how the nodes are numbered.
  enum class Placing : std::uint8_t { by_position, by_degrees };

  GraphEncoderImpl(const model::TransformerOptions& options, int nodes, int operations, int conditions,
                   Placing placing = Placing::by_position);

  /// nodes [batch, nodes, operations], adjacency [batch or 1, nodes, nodes], condition [batch, conditions]
  /// -> [batch, nodes, width]
  Tensor forward(const Tensor& nodes, const Tensor& adjacency, const Tensor& condition,
                 std::vector<Tensor>* layers = nullptr);

 private:
  /// [batch, nodes, width], from the number of each node's sources, targets, ancestors and descendants.
  Tensor embed_degrees(const Tensor& adjacency, const Tensor& descendants) const;

  int heads_;
  Tensor positions_;  ///< Undefined if nodes are placed by their degrees.
  Tensor identity_;
  torch::nn::Linear embed_{nullptr}, degrees_{nullptr}, condition_in_{nullptr}, condition_out_{nullptr};
  Transformer transformer_{nullptr};
};
TORCH_MODULE(GraphEncoder);

/// A transformer with attention pooling, whose output does not depend on the order of the items.
class SetEncoderImpl : public torch::nn::Module {
 public:
  explicit SetEncoderImpl(const model::TransformerOptions& options);

  /// items [sets, items, width], and if some are padding, present [sets, items] -> [sets, width]
  Tensor forward(const Tensor& items, const Tensor& present = {});

 private:
  Transformer transformer_{nullptr};
  torch::nn::Linear score_{nullptr}, out_{nullptr};
};
TORCH_MODULE(SetEncoder);

}  // namespace archcast::neural
