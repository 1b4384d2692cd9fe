#pragma once

#include <cstdint>
#include <vector>

#include "gp/feature_blocks.hpp"
#include "gp/process.hpp"
#include "io/safetensors.hpp"

namespace archcast::gp {

/// Gradient-boosted regression trees (Friedman, 2002). They catch the steps and interactions that a smooth kernel
/// blurs.
///
/// Every tree is full. Its splits are numbered level by level, so those below split i are 2i + 1 and 2i + 2.
struct BoostedTrees {
  static constexpr int depth = 4;
  static constexpr int leaves_per_tree = 1 << depth;
  static constexpr int splits_per_tree = leaves_per_tree - 1;

  std::vector<std::int64_t> columns;  ///< [trees, splits]
  std::vector<float> thresholds;      ///< [trees, splits]. A row whose feature is above it takes the second branch.
  std::vector<float> leaves;          ///< [trees, leaves]. A prediction is the sum of one leaf of each tree.

  /// Uses the columns of all blocks but the learned ones.
  static BoostedTrees fit(const FeatureBlocks& blocks, const Samples& samples, std::uint64_t seed);

  std::int64_t size() const { return std::ssize(leaves) / leaves_per_tree; }
  /// Throws a UserError if the trees need a column that the features lack.
  Vector predict(const FeatureMatrix& features) const;

  void save(io::TensorMap& tensors) const;
  /// Throws a UserError if a tensor is missing or has the wrong size.
  static BoostedTrees load(const io::TensorMap& tensors);
};

}  // namespace archcast::gp
