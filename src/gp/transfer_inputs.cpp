#include "gp/transfer_inputs.hpp"

#include <algorithm>
#include <cmath>

namespace archcast::gp {

SourceScaling SourceScaling::fit(TransferScale scale, const Matrix& reference) {
  if (scale != TransferScale::rank) return {.scale = scale, .ceiling = (reference.array() <= 1).all() ? 1.01 : 101};
  Matrix knots(rank_knots, reference.cols());
  for (Eigen::Index source = 0; source < reference.cols(); ++source) {
    const std::vector<double> values = as_values(reference.col(source));
    const auto [least, most] = std::ranges::minmax(values);
    const double least_gap = (1e-3 * (most - least)) + (least < most ? 0 : 1e-9 * (1 + std::abs(most)));
    knots(0, source) = least;
    for (int knot = 1; knot < rank_knots; ++knot)
      knots(knot, source) = std::max(quantile(values, knot / (rank_knots - 1.0)), knots(knot - 1, source) + least_gap);
  }
  return {scale, knots};
}

Matrix SourceScaling::apply(const Matrix& sources) const {
  if (scale == TransferScale::linear) return sources;
  if (scale == TransferScale::log) return sources.array().max(1e-9).log();
  if (scale == TransferScale::error) return -(ceiling - sources.array()).max(1e-9).log();
  Eigen::ArrayXXd ranks = Eigen::ArrayXXd::Zero(sources.rows(), sources.cols());
  for (int knot = 1; knot < rank_knots; ++knot) {
    Eigen::ArrayXXd passed =
        (sources.rowwise() - knots.row(knot - 1)).array().rowwise() / (knots.row(knot) - knots.row(knot - 1)).array();
    if (knot > 1) passed = passed.max(0);
    if (knot + 1 < rank_knots) passed = passed.min(1);
    ranks += passed;
  }
  return ranks;
}

FeatureMatrix TransferInputs::features(const SourceScaling& scaling) const {
  FeatureMatrix result(sources.rows(), sources.cols() + structure.cols());
  result.leftCols(sources.cols()) = scaling.apply(sources).cast<float>();
  result.rightCols(structure.cols()) = structure;
  return result;
}

}  // namespace archcast::gp
