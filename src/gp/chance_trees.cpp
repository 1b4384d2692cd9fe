#include "gp/chance_trees.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace archcast::gp {
namespace {

constexpr int chance_tree_count = 64;
/// Events that are more frequent than this are no accidents, and belong in the intervals.
constexpr double most_accident_rate = 0.1;

struct Tally {
  std::size_t rows = 0;
  std::size_t events = 0;

  Tally operator+(Tally other) const { return {rows + other.rows, events + other.events}; }
  Tally operator-(Tally other) const { return {rows - other.rows, events - other.events}; }
};

/// The posterior of one region's kind. Beforehand, half of all regions are ordinary, a quarter have any chance of the
/// event, and in a quarter it is certain.
struct Region {
  double log_evidence;
  double ordinary;  ///< The chance that it is.
  double chance;    ///< Of the event, accidents aside.
};

class ChanceTreeSampler {
 public:
  ChanceTreeSampler(const FeatureBlocks& blocks, const FeatureMatrix& features, const std::vector<bool>& happened,
                    double log_odds, std::uint64_t seed)
      : log_odds_(log_odds),
        features_(features),
        happened_(happened),
        node_of_(happened.size()),
        prone_votes_(happened.size()),
        rng_(seed) {
    for (const FeatureBlock& block : blocks) {
      if (block.kind == FeatureBlock::Kind::learned) continue;
      for (std::int64_t column = block.first; column < block.first + block.size; ++column) {
        Indices order = first_indices(happened.size());
        std::ranges::stable_sort(order, {}, [&](std::size_t row) { return features(row, column); });
        columns_.push_back({column, 1.0 / block.size, std::move(order)});
      }
    }
    for (std::size_t count = 1; count <= happened.size() + 1; ++count)
      log_factorials_.push_back(log_factorials_.back() + std::log(count));
  }

  ChanceTrees sample() {
    ChanceTrees result{Forest::of_leaves(chance_tree_count)};
    const Tally all{happened_.size(), static_cast<std::size_t>(std::ranges::count(happened_, true))};
    for (std::int32_t root = 0; root < chance_tree_count; ++root) {
      // The rate comes from the ordinary regions of the tree before, under a prior of one accident in 20 rows.
      rate_ = std::min((in_ordinary_.events + 0.5) / (in_ordinary_.rows + 10), most_accident_rate);
      result.accident_rate += rate_ / chance_tree_count;
      in_ordinary_ = {};
      std::ranges::fill(node_of_, root);
      grow(result.prone, root, all, 0);
    }
    result.found_region = 2 * std::ranges::max(prone_votes_) > chance_tree_count;
    return result;
  }

 private:
  struct Column {
    std::int64_t index;
    double prior;   ///< Each block is as likely to be split on as another.
    Indices order;  ///< The rows, by their value.
  };
  struct Cut {
    std::int64_t column;
    float below, above;
    Tally first;
    double log_posterior;
  };

  Region judge(Tally tally) const {
    const std::size_t others = tally.rows - tally.events;
    const Eigen::Array3d logs{
        std::log(0.5) + (tally.events * std::log(rate_)) + (others * std::log1p(-rate_)),
        std::log(0.25) + log_factorials_[tally.events] + log_factorials_[others] - log_factorials_[tally.rows + 1],
        others == 0 ? std::log(0.25) : -INFINITY};
    const Eigen::Array3d odds = (logs - logs.maxCoeff()).exp();
    const Eigen::Array3d kinds = odds / odds.sum();
    return {logs.maxCoeff() + std::log(odds.sum()), kinds[0],
            (kinds[1] * (tally.events + 1) / (tally.rows + 2)) + kinds[2]};
  }

  /// Adds the cuts of one column among a node's rows, and says whether there are any. Trouble usually starts toward one
  /// end of a range, so a cut's prior falls with the rows on its smaller side. Far from the ends, cuts are thinned out.
  bool add_cuts(const Column& column, std::int32_t node, Tally all, std::vector<Cut>& cuts) const {
    const std::size_t before = cuts.size();
    Tally first;
    float previous = 0;
    std::size_t next_cut = 1;
    double total_prior = 0;
    for (const std::size_t row : column.order) {
      if (node_of_[row] != node) continue;
      const float value = features_(row, column.index);
      if (first.rows >= next_cut && lie_apart(previous, value)) {
        const std::size_t smaller = std::min(first.rows, all.rows - first.rows);
        const std::size_t step = 1 + (smaller / 8);
        const double prior = 1.0 * step / smaller;
        next_cut = first.rows + step;
        total_prior += prior;
        cuts.push_back({column.index, previous, value, first,
                        std::log(prior) + judge(first).log_evidence + judge(all - first).log_evidence});
      }
      previous = value;
      first = first + Tally{1, happened_[row] ? 1U : 0U};
    }
    for (Cut& cut : std::span(cuts).subspan(before)) cut.log_posterior += std::log(column.prior / total_prior);
    return cuts.size() > before;
  }

  /// A node's candidate cuts, and "no split" as the column -1. Many roots have the same rate, so theirs are kept.
  std::vector<Cut> options(std::int32_t node, Tally all, int depth) {
    if (depth == 0 && root_cuts_by_rate_.contains(rate_)) return root_cuts_by_rate_.at(rate_);
    std::vector<Cut> cuts;
    double total_prior = 0;
    for (const Column& column : columns_) {
      if (all.events > 0 && all.events < all.rows && add_cuts(column, node, all, cuts)) total_prior += column.prior;
    }
    for (Cut& cut : cuts) cut.log_posterior += log_odds_ - depth - std::log(total_prior);
    cuts.push_back({.column = -1, .log_posterior = judge(all).log_evidence});
    if (depth == 0) root_cuts_by_rate_[rate_] = cuts;
    return cuts;
  }

  Cut draw(const std::vector<Cut>& cuts) {
    const double highest = std::ranges::max(cuts, {}, &Cut::log_posterior).log_posterior;
    std::vector<double> cumulative;
    double sum = 0;
    for (const Cut& cut : cuts) cumulative.push_back(sum += std::exp(cut.log_posterior - highest));
    return cuts[std::ranges::upper_bound(cumulative, rng_.uniform() * sum) - cumulative.begin()];
  }

  void grow(Forest& forest, std::int32_t node, Tally all, int depth) {
    const Cut cut = draw(options(node, all, depth));
    if (cut.column < 0) {
      const Region region = judge(all);
      forest.nodes[node].value = static_cast<float>(region.chance);
      if (rng_.uniform() < region.ordinary) in_ordinary_ = in_ordinary_ + all;
      for (std::size_t row = 0; row < node_of_.size(); ++row)
        prone_votes_[row] += node_of_[row] == node ? 1 - region.ordinary : 0;
      return;
    }
    const float threshold = threshold_between(cut.below, cut.above, rng_);
    const std::int32_t first = forest.split(node, cut.column, threshold);
    for (std::size_t row = 0; row < node_of_.size(); ++row) {
      if (node_of_[row] == node) node_of_[row] = first + (features_(row, cut.column) > threshold ? 1 : 0);
    }
    grow(forest, first, cut.first, depth + 1);
    grow(forest, first + 1, all - cut.first, depth + 1);
  }

  double log_odds_;
  const FeatureMatrix& features_;
  const std::vector<bool>& happened_;
  std::vector<Column> columns_;
  std::vector<double> log_factorials_{0};
  std::map<double, std::vector<Cut>> root_cuts_by_rate_;  ///< By the rate.
  std::vector<std::int32_t> node_of_;                     ///< For each row, where it has got to in the current tree.
  std::vector<double> prone_votes_;                       ///< For each row, how many trees have it in a prone region.
  double rate_ = 0;                                       ///< Of accidents.
  Tally in_ordinary_;                                     ///< The current tree's rows in ordinary regions.
  Rng rng_;
};

}  // namespace

Forest ChanceTrees::with_accidents() const {
  Forest forest = prone;
  for (Forest::Node& node : forest.nodes) node.value = std::lerp(static_cast<float>(accident_rate), 1.0F, node.value);
  return forest;
}

ChanceTrees fit_chance_trees(const FeatureBlocks& blocks, const FeatureMatrix& features,
                             const std::vector<bool>& happened, double log_odds, std::uint64_t seed) {
  return ChanceTreeSampler(blocks, features, happened, log_odds, seed).sample();
}

}  // namespace archcast::gp
