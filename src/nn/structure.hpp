#pragma once

#include <string>
#include <vector>

#include "nn/torch.hpp"
#include "space/features.hpp"

namespace archcast {

/// Neighbouring columns of a feature matrix that are of one kind.
struct FeatureBlock {
  enum class Kind : std::uint8_t {
    binary,   ///< Each column has its own relevance, and counts even if it never varied in training.
    numeric,  ///< Each column is standardised and has its own relevance.
    vector,   ///< A direction in some space: the columns share one scale, and act linearly.
    learned   ///< A vector from the network, which has already seen the training labels.
  };

  std::string name;
  std::int64_t first = 0;
  std::int64_t size = 0;
  Kind kind = Kind::numeric;
};

using FeatureBlocks = std::vector<FeatureBlock>;

/// Adds a block after the last, and returns it.
FeatureBlock add_block(FeatureBlocks& blocks, std::string name, std::int64_t size,
                       FeatureBlock::Kind kind = FeatureBlock::Kind::numeric);

/// Computes a space's structure features from the node matrix. It is differentiable, and has nothing to learn.
class StructureImpl : public torch::nn::Module {
 public:
  /// Unless `derived`, the features are only the node matrix and the resolution.
  StructureImpl(const Space& space, bool derived);

  /// nodes [batch, nodes, operations], resolution [batch] -> [batch, width()]
  Tensor forward(const Tensor& nodes, const Tensor& resolution);

  const FeatureBlocks& blocks() const { return blocks_; }
  std::int64_t width() const { return blocks_.back().first + blocks_.back().size; }

 private:
  struct Paths {
    Tensor live;  ///< [batch, paths], for the set of all operations that carry a signal
    std::vector<Tensor> features;
  };

  void add_paths(const Space& space);
  Paths trace_paths(const Tensor& nodes) const;

  FeatureTables tables_;
  FeatureBlocks blocks_;
  bool has_resolution_;
  Tensor strides_;
  std::vector<Tensor> sum_weights_;
  Tensor on_path_;       ///< [paths, nodes]
  Tensor live_sets_;     ///< [operations, sets]
  Tensor counted_sets_;  ///< [operations, sets]
};
TORCH_MODULE(Structure);

}  // namespace archcast
