#include "gp/label_model.hpp"

#include "gp/blending.hpp"

namespace archcast::gp {

std::int64_t LabelModel::columns_needed() const {
  std::int64_t last = -1;
  for (const std::int64_t column : process.basis().columns) last = std::max(last, column);
  for (const Forest::Node& node : collapse_trees.nodes) last = std::max<std::int64_t>(last, node.column);
  return last + 1;  // The other trees read only structure features, which come first and are always there.
}

Gaussian LabelModel::predict_learned(const FeatureMatrix& features, int threads) const {
  Gaussian smooth = process.predict(features, threads);
  if (trees.empty()) return smooth;
  if (!boosted) return Experts::of(smooth, process.noise(), trees, features, threads).blend(tree_share);
  smooth.mean += tree_share * (trees.predict(features, threads).mean - smooth.mean);
  return smooth;
}

Distributions LabelModel::distributions(const Gaussian& learned) const {
  Distributions result;
  result.reserve(learned.mean.size());
  for (Eigen::Index row = 0; row < learned.mean.size(); ++row)
    result.push_back({&warp, learned.mean[row], learned.deviation[row], quantiles, 0, collapse});
  return result;
}

Distributions LabelModel::distributions(const FeatureMatrix& features, int threads) const {
  Distributions result = distributions(predict_learned(features, threads));
  const Vector chances = collapse_trees.predict(features, threads).mean;
  for (Eigen::Index row = 0; row < chances.size(); ++row) result[row].collapse_chance = chances[row];
  return result;
}

std::vector<double> standardised_residuals(const Gaussian& predicted, const Vector& targets) {
  return as_values((targets - predicted.mean).cwiseQuotient(predicted.deviation));
}

}  // namespace archcast::gp
