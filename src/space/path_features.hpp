#pragma once

// The features of a cell. None depends on how its nodes are numbered. `neural` has a twin of them for exports, and
// stored models rely on their order.

#include <vector>

#include "space/cell.hpp"

namespace archcast::space {

class PathFeatures {
 public:
  /// `operations` does not count the input and the output. `weights` has the relative number of parameters of each, or
  /// is empty if those are not known.
  PathFeatures(int operations, int max_nodes, std::vector<float> weights);

  /// The first group counts each operation, then the inner nodes, then the edges.
  const std::vector<FeatureGroup>& groups() const { return groups_; }
  /// Every node of the cell must lie on a path, and its arcs must be sorted and lead to later nodes.
  std::vector<float> compute(const Cell& cell) const;

  /// The sets of operations whose paths are counted: all of them where there are few. The last holds every operation.
  const std::vector<std::vector<bool>>& operation_sets() const { return sets_; }
  /// Whether the edges are counted for each pair of operations.
  bool counts_pairs() const { return operations_ <= 12; }
  const std::vector<float>& weights() const { return weights_; }

  /// These keep logarithms finite. The second stands for the stem and the classifier.
  static constexpr float least_work = 0.05F;
  static constexpr float least_size = 0.15F;
  /// The parameters of a projection from the input, against those of an operation of weight 1.
  static constexpr float projection_weight = 0.83F;

 private:
  int operations_;
  int max_nodes_;
  std::vector<float> weights_;
  std::vector<std::vector<bool>> sets_;
  std::vector<FeatureGroup> groups_;
};

}  // namespace archcast::space
