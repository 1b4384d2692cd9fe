#include "gp/extra_trees.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace archcast::gp {
namespace {

// More of either changed nothing on the panel's development half.
constexpr int extra_tree_count = 64;
constexpr int cuts_tried = 16;
/// It bounds a model's size. With more rows than these, leaves hold several.
constexpr Eigen::Index most_leaves = 512;

class ExtraTreeGrower {
 public:
  ExtraTreeGrower(const Basis& basis, const Samples& samples, std::uint64_t seed)
      : columns_(basis.columns.begin(), basis.columns.begin() + basis.kernel_scale.size()),
        features_(samples.features(Eigen::placeholders::all, columns_)),
        targets_(samples.targets),
        fewest_in_leaf_(1 + (samples.size() / most_leaves)),
        rng_(seed) {
    // The variance that the process expects from each input. The kernel's is that of a small step along it.
    const Eigen::ArrayXd squared_slopes = basis.linear_scale.head(features_.cols()).array().square() +
                                          (3 * basis.variance * basis.kernel_scale.array().square());
    const Eigen::ArrayXd spreads =
        (features_.rowwise() - features_.colwise().mean()).colwise().squaredNorm().transpose().cast<double>();
    // Its cube root still leaves a chance to the inputs that the process has overlooked.
    const Eigen::ArrayXd weights = (squared_slopes * spreads).pow(1.0 / 3);
    std::partial_sum(weights.begin(), weights.end(), std::back_inserter(cumulative_weights_));
  }

  void grow(Forest& forest, std::int32_t node, std::span<std::size_t> rows) {
    double sum = 0;
    for (const std::size_t row : rows) sum += targets_[row];
    forest.nodes[node].value = static_cast<float>(sum / rows.size());
    if (rows.size() < 2 * fewest_in_leaf_ || columns_.empty()) return;
    const Cut cut = best_cut(rows, sum);
    if (cut.input < 0) return;
    const std::size_t above = std::ranges::partition(rows, [&](std::size_t row) {
                                return features_(row, cut.input) <= cut.threshold;
                              }).size();
    const std::int32_t first = forest.split(node, columns_[cut.input], cut.threshold);
    grow(forest, first, rows.first(rows.size() - above));
    grow(forest, first + 1, rows.last(above));
  }

 private:
  struct Cut {
    Eigen::Index input = -1;  ///< -1 for none.
    float threshold = 0;
    double gain = 1e-9;  ///< How far it lowers the squared error. It must be more than rounding gives.
  };

  /// The best of some random cuts. `sum` is that of the rows' targets.
  Cut best_cut(std::span<const std::size_t> rows, double sum) {
    Cut best;
    // An input that is constant among the rows does not count as a try. The draws are limited, since all may be.
    for (int tried = 0, drawn = 0; tried < cuts_tried && drawn < 4 * cuts_tried; ++drawn) {
      const Eigen::Index input =
          std::ranges::lower_bound(cumulative_weights_, rng_.uniform() * cumulative_weights_.back()) -
          cumulative_weights_.begin();
      const float* values = features_.col(input).data();
      float least = INFINITY;
      float most = -INFINITY;
      for (const std::size_t row : rows) {
        least = std::min(least, values[row]);
        most = std::max(most, values[row]);
      }
      if (!lie_apart(least, most)) continue;
      ++tried;

      const float threshold = threshold_between(least, most, rng_);
      double sum_above = 0;
      double above = 0;
      for (const std::size_t row : rows) {
        const auto is_above = static_cast<double>(values[row] > threshold);
        sum_above += is_above * targets_[row];
        above += is_above;
      }
      const double below = rows.size() - above;
      if (std::min(above, below) < fewest_in_leaf_) continue;
      const double difference = (sum_above / above) - ((sum - sum_above) / below);
      const double gain = difference * difference * above * below / rows.size();
      // Cuts that divide the rows alike are ties, which rounding must not decide.
      if (gain > best.gain * (1 + 1e-6)) best = {input, threshold, gain};
    }
    return best;
  }

  std::vector<std::int64_t> columns_;
  FloatMatrix features_;  ///< [rows, inputs], with each input's values side by side in memory.
  const Vector& targets_;
  std::vector<double> cumulative_weights_;  ///< [inputs]
  std::size_t fewest_in_leaf_;
  Rng rng_;
};

}  // namespace

Forest fit_extra_trees(const Basis& basis, const Samples& samples, std::uint64_t seed) {
  Forest forest = Forest::of_leaves(extra_tree_count);
  ExtraTreeGrower grower(basis, samples, seed);
  Indices rows = first_indices(samples.size());
  for (std::int32_t root = 0; root < forest.trees; ++root) grower.grow(forest, root, rows);
  return forest;
}

}  // namespace archcast::gp
