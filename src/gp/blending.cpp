#include "gp/blending.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"
#include "core/random.hpp"

namespace archcast::gp {
namespace {

/// What each regressor predicts for rows that it has not seen.
struct Unseen {
  Vector targets, by_process, by_trees;

  /// The share of the trees with the least squared error, or 0 if that is too small to be worth their cost.
  double best_share() const {
    const Vector difference = by_trees - by_process;
    const double share = difference.dot(targets - by_process) / std::max(difference.squaredNorm(), 1e-12);
    constexpr double least_share = 0.1;
    return share < least_share ? 0 : std::min(share, 1.0);
  }
};

Unseen cross_validate(const FeatureBlocks& blocks, const Warp& warp, const Samples& all, int inducing_points,
                      std::uint64_t seed, const Runner& runner) {
  constexpr std::size_t folds = 4;
  Indices order(all.size());
  std::iota(order.begin(), order.end(), 0);
  Rng(seed).shuffle(order);
  Unseen unseen{all.targets, Vector(all.size()), Vector(all.size())};
  parallel_for(folds, runner.threads, [&](std::size_t fold) {
    runner.throw_if_cancelled();
    Indices learned;
    Indices held_out;
    for (std::size_t at = 0; at < order.size(); ++at) (at % folds == fold ? held_out : learned).push_back(order[at]);
    const Samples samples{all.features(learned, Eigen::placeholders::all), all.targets(learned)};
    const FeatureMatrix wanted = all.features(held_out, Eigen::placeholders::all);
    const ProcessFit fit = fit_process(blocks, warp, samples, {}, inducing_points, seed, {.threads = 1});
    unseen.by_process(held_out) = fit.model.process.predict(wanted).mean;
    unseen.by_trees(held_out) = BoostedTrees::fit(blocks, samples, seed).predict(wanted);
  });
  return unseen;
}

}  // namespace

void blend_in_trees(ProcessFit& fit, const FeatureBlocks& blocks, const Samples& train, const Samples& valid,
                    int inducing_points, std::uint64_t seed, const Runner& runner) {
  constexpr Eigen::Index fewest_rows = 20;
  constexpr Eigen::Index enough_to_validate = 100;
  const Samples all = joined(train, valid);
  if (all.size() < fewest_rows) return;
  const Unseen unseen =
      valid.size() >= enough_to_validate
          ? Unseen{valid.targets, fit.validated, BoostedTrees::fit(blocks, train, seed).predict(valid.features)}
          : cross_validate(blocks, fit.model.warp, all, inducing_points, seed, runner);
  fit.model.tree_share = unseen.best_share();
  if (fit.model.tree_share == 0) return;
  fit.model.trees = BoostedTrees::fit(blocks, all, seed);
  // In either case, the validation rows come last.
  fit.validated =
      (unseen.by_process + (fit.model.tree_share * (unseen.by_trees - unseen.by_process))).tail(valid.size());
}

}  // namespace archcast::gp
