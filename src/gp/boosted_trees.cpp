#include "gp/boosted_trees.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/error.hpp"
#include "core/random.hpp"

namespace archcast::gp {
namespace {

// These were chosen on rows of NAS-Bench-101 that no reported figure uses.
constexpr int tree_count = 300;
constexpr double tree_rate = 0.03;
constexpr double share_of_rows = 0.7;
constexpr double share_of_columns = 0.3;
constexpr std::size_t fewest_tree_columns = 6;
constexpr int fewest_in_leaf = 2;
constexpr std::size_t most_bins = 64;

/// The threshold of a split that sends every row down its first branch.
constexpr float no_split = std::numeric_limits<float>::max();

/// A column's possible thresholds, and for each row the number of them that its value is above.
struct BinnedColumn {
  std::int64_t column;
  std::vector<float> thresholds;
  std::vector<std::uint8_t> bins;

  BinnedColumn(const FeatureMatrix& features, std::int64_t index) : column(index) {
    const auto values = features.col(column);
    std::vector<float> sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    // An export rounds its features a little differently. So that it takes the same branches, no threshold lies in a
    // tiny gap, or in the very middle of one, where further counts and fractions fall.
    const float least_gap = 1e-4F * std::max({sorted.back() - sorted.front(), std::abs(sorted.back()), 1e-2F});
    std::vector<float> all;
    for (std::size_t at = 1; at < sorted.size(); ++at) {
      if (sorted[at] - sorted[at - 1] > least_gap) all.push_back(std::lerp(sorted[at - 1], sorted[at], 0.4713F));
    }
    const std::size_t count = std::min(all.size(), most_bins - 1);
    for (std::size_t at = 0; at < count; ++at) thresholds.push_back(all[((2 * at) + 1) * all.size() / (2 * count)]);
    for (const float value : values) bins.push_back(std::ranges::lower_bound(thresholds, value) - thresholds.begin());
  }
};

/// The residuals of some rows.
struct Total {
  double sum = 0;
  int rows = 0;

  void add(Total other) { *this = {sum + other.sum, rows + other.rows}; }
  /// Their mean, shrunk as if there were one more row with no residual.
  double leaf() const { return sum / (rows + 1); }
  double gain() const { return sum * leaf(); }
};

class Booster {
 public:
  Booster(const FeatureBlocks& blocks, const Samples& samples, std::uint64_t seed)
      : residuals_(samples.targets.array() - samples.targets.mean()), node_of_(samples.size()), rng_(seed) {
    for (const FeatureBlock& block : blocks) {
      for (std::int64_t at = 0; at < block.size && block.kind != FeatureBlock::Kind::learned; ++at) {
        if (columns_.emplace_back(samples.features, block.first + at).thresholds.empty()) columns_.pop_back();
      }
    }
  }

  void add_tree(BoostedTrees& trees) {
    rows_.clear();
    for (std::size_t row = 0; row < node_of_.size(); ++row) {
      if (rng_.uniform() < share_of_rows) rows_.push_back(row);
    }
    rng_.shuffle(columns_);
    std::ranges::fill(node_of_, 0);
    for (int level = 0; level < BoostedTrees::depth; ++level) {
      const std::vector<Split> splits = best_splits(1 << level);
      for (const Split& split : splits) {
        trees.columns.push_back(split.column != nullptr ? split.column->column : 0);
        trees.thresholds.push_back(split.column != nullptr ? split.column->thresholds[split.bin] : no_split);
      }
      for (std::size_t row = 0; row < node_of_.size(); ++row) {
        const Split& split = splits[node_of_[row]];
        node_of_[row] = (2 * node_of_[row]) + (split.column != nullptr && split.column->bins[row] > split.bin ? 1 : 0);
      }
    }
    const std::vector<Total> totals = totals_by_node(BoostedTrees::leaves_per_tree);
    for (const Total& total : totals) trees.leaves.push_back(static_cast<float>(tree_rate * total.leaf()));
    for (std::size_t row = 0; row < node_of_.size(); ++row) residuals_[row] -= tree_rate * totals[node_of_[row]].leaf();
  }

 private:
  struct Split {
    const BinnedColumn* column = nullptr;  ///< Null if no split gains anything.
    std::size_t bin = 0;                   ///< The last of the first branch.
    double gain = 0;
  };

  std::vector<Total> totals_by_node(int nodes) const {
    std::vector<Total> totals(nodes);
    for (const std::size_t row : rows_) totals[node_of_[row]].add({residuals_[row], 1});
    return totals;
  }

  /// For each node of one level, among the first of the shuffled columns.
  std::vector<Split> best_splits(int nodes) const {
    const std::vector<Total> totals = totals_by_node(nodes);
    const std::size_t tried =
        std::max<std::size_t>(fewest_tree_columns, std::lround(share_of_columns * columns_.size()));
    std::vector<Split> best(nodes);
    std::vector<Total> histogram;  // [node, bin]
    for (const BinnedColumn& column : std::span(columns_).first(std::min(tried, columns_.size()))) {
      const std::size_t bins = column.thresholds.size() + 1;
      histogram.assign(nodes * bins, {});
      for (const std::size_t row : rows_)
        histogram[(node_of_[row] * bins) + column.bins[row]].add({residuals_[row], 1});
      for (int node = 0; node < nodes; ++node) {
        Total first;
        for (std::size_t bin = 0; bin + 1 < bins; ++bin) {
          const Total& in_bin = histogram[(node * bins) + bin];
          first.add(in_bin);
          const Total second{totals[node].sum - first.sum, totals[node].rows - first.rows};
          if (in_bin.rows == 0 || std::min(first.rows, second.rows) < fewest_in_leaf) continue;
          const double gain = first.gain() + second.gain() - totals[node].gain();
          if (gain > best[node].gain) best[node] = {&column, bin, gain};
        }
      }
    }
    return best;
  }

  std::vector<BinnedColumn> columns_;
  Vector residuals_;
  Indices rows_;              ///< Those that the current tree is fitted to.
  std::vector<int> node_of_;  ///< For each row, its position in the current level.
  Rng rng_;
};

}  // namespace

BoostedTrees BoostedTrees::fit(const FeatureBlocks& blocks, const Samples& samples, std::uint64_t seed) {
  BoostedTrees trees;
  Booster booster(blocks, samples, seed);
  for (int count = 0; count < tree_count; ++count) booster.add_tree(trees);
  // The first tree also carries the mean that boosting started from.
  for (float& leaf : std::span(trees.leaves).first(leaves_per_tree)) leaf += static_cast<float>(samples.targets.mean());
  return trees;
}

Vector BoostedTrees::predict(const FeatureMatrix& features) const {
  if (std::ranges::any_of(columns, [&](std::int64_t column) { return column < 0 || column >= features.cols(); }))
    fail("the model is damaged: a tree splits on no known feature");
  Vector sums = Vector::Zero(features.rows());
  for (Eigen::Index row = 0; row < features.rows(); ++row) {
    for (std::int64_t tree = 0; tree < size(); ++tree) {
      std::int64_t node = 0;
      for (int level = 0; level < depth; ++level) {
        const std::int64_t split = (tree * splits_per_tree) + node;
        node = (2 * node) + (features(row, columns[split]) > thresholds[split] ? 2 : 1);
      }
      sums[row] += leaves[(tree * leaves_per_tree) + node - splits_per_tree];
    }
  }
  return sums;
}

void BoostedTrees::save(io::TensorMap& tensors) const {
  tensors["tree_columns"] = io::StoredTensor::of(columns, {size(), splits_per_tree});
  tensors["tree_thresholds"] = io::StoredTensor::of(thresholds, {size(), splits_per_tree});
  tensors["tree_leaves"] = io::StoredTensor::of(leaves, {size(), leaves_per_tree});
}

BoostedTrees BoostedTrees::load(const io::TensorMap& tensors) {
  BoostedTrees trees{io::tensor_named(tensors, "tree_columns").values<std::int64_t>(),
                     io::tensor_named(tensors, "tree_thresholds").values<float>(),
                     io::tensor_named(tensors, "tree_leaves").values<float>()};
  if (std::ssize(trees.columns) != trees.size() * splits_per_tree || trees.thresholds.size() != trees.columns.size())
    fail("the tensors of its trees do not fit each other");
  return trees;
}

}  // namespace archcast::gp
