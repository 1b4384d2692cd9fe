#pragma once

#include <cstdint>
#include <span>

#include "gp/feature_blocks.hpp"
#include "gp/matrix.hpp"
#include "model/known_feature.hpp"
#include "space/features.hpp"
#include "space/variable.hpp"

namespace archcast::model {

/// The features that follow from an architecture with nothing learned. In their order, they are
///
///   - the flattened node matrix;
///   - each numeric variable, or its logarithm;
///   - where the resolution varies, the log side of each feature map, since latency steps where a map gains a row;
///   - the space's sums over nodes, and its path features;
///   - whatever the space computes from the architecture's graph;
///   - the features of any graph, if they are asked for;
///   - the known features.
///
/// `neural` has a twin of them, of which all but the last three kinds are differentiable.
class StructureFeatures {
 public:
  /// Throws a UserError if the tables do not fit the space.
  StructureFeatures(space::SpacePtr space, space::FeatureTables tables, std::vector<KnownFeature> known = {},
                    bool of_graphs = false);

  gp::FeatureMatrix compute(std::span<const space::Architecture> architectures, int threads = 1) const;

  const space::Space& space() const { return *space_; }
  const space::FeatureTables& tables() const { return tables_; }
  const std::vector<KnownFeature>& known() const { return known_; }
  Strings known_names() const;
  /// Whether it has the features of any graph.
  bool of_graphs() const { return of_graphs_; }
  /// The first of those. The known features follow them.
  std::int64_t first_column_of_any_graph() const { return first_column_of_any_graph_; }

  /// The blocks that predictors learn from. In a space without raw features, they start after the numbers.
  const gp::FeatureBlocks& blocks() const { return blocks_; }
  /// Only the node matrix and the numbers themselves, or in a space without raw features, the first block.
  gp::FeatureBlocks raw_blocks() const;
  /// The columns of those features that are in a block.
  gp::Matrix used_columns(const gp::FeatureMatrix& features) const {
    return features.rightCols(width() - blocks_.front().first).cast<double>();
  }
  /// The block of the numeric variables. Only a space with raw features and some numbers has one.
  gp::FeatureBlock numbers_block() const { return blocks_.at(1); }
  /// The first column of the graph features, which the known ones follow.
  std::int64_t first_graph_column() const { return first_graph_column_; }
  std::int64_t width() const { return gp::width_of(blocks_); }

 private:
  void write_row(const space::Architecture& architecture, float* row) const;

  space::SpacePtr space_;
  space::FeatureTables tables_;
  std::vector<KnownFeature> known_;
  gp::FeatureBlocks blocks_;
  std::int64_t first_graph_column_ = 0;
  bool of_graphs_ = false;
  std::int64_t first_column_of_any_graph_ = 0;
};

}  // namespace archcast::model
