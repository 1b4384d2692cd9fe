#pragma once

#include <cstdint>
#include <span>

#include "gp/feature_blocks.hpp"
#include "gp/matrix.hpp"
#include "space/features.hpp"
#include "space/variable.hpp"

namespace archcast::model {

/// The features that follow from an architecture with nothing learned. In their order, they are
///
///   - the flattened node matrix;
///   - each numeric variable, or its logarithm;
///   - where the resolution varies, the log side of each feature map, since latency steps where a map gains a row;
///   - the space's sums over nodes, and its path features;
///   - whatever the space computes from the architecture's graph.
///
/// `neural` has a differentiable twin of all but the last.
class StructureFeatures {
 public:
  /// Throws a UserError if the tables do not fit the space.
  StructureFeatures(space::SpacePtr space, space::FeatureTables tables);

  gp::FeatureMatrix compute(std::span<const space::Architecture> architectures, int threads = 1) const;

  const space::Space& space() const { return *space_; }
  const space::FeatureTables& tables() const { return tables_; }
  const gp::FeatureBlocks& blocks() const { return blocks_; }
  /// The first blocks, cut down to the node matrix and the numbers themselves.
  gp::FeatureBlocks raw_blocks() const;
  bool has_graph_features() const { return graph_columns_ > 0; }

 private:
  void write_row(const space::Architecture& architecture, float* row) const;

  space::SpacePtr space_;
  space::FeatureTables tables_;
  gp::FeatureBlocks blocks_;
  std::int64_t graph_columns_ = 0;
};

}  // namespace archcast::model
