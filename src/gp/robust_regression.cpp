#include "gp/robust_regression.hpp"

#include <cmath>

#include "gp/heavy_tails.hpp"

namespace archcast::gp {

RobustRegression::RobustRegression(const Hyperparameters& hyperparameters, Basis basis, const Samples& samples,
                                   double trust, const Runner& runner)
    : threads_(runner.threads),
      basis_(std::move(basis)),
      first_learned_(hyperparameters.fitted_inputs()),
      noise_(hyperparameters.noise()),
      targets_(samples.targets),
      expanded_(basis_.expand(samples.features, threads_)),
      variances_(expanded_.residual_variance.array() + noise_) {
  const Eigen::ArrayXd usual = variances_;
  // An outlier also spoils its neighbours' residuals in the first round. The second clears those.
  for (int round = 0; round < 2; ++round) {
    runner.throw_if_cancelled();
    const auto [residuals, variances] = leave_one_out(trust);
    variances_ = usual + excess_noise(residuals, usual + variances.max(0), noise_, hyperparameters.tails());
  }
}

Gaussian RobustRegression::predict_left_out(double trust) const {
  const auto [residuals, variances] = leave_one_out(trust);
  return {targets_.array() - residuals, (variances.max(0) + expanded_.residual_variance.array() + noise_).sqrt()};
}

Vector RobustRegression::prior_deviations(double trust) const {
  Vector deviations = Vector::Ones(basis_.size());
  deviations.segment(first_learned_, basis_.inputs() - first_learned_).setConstant(std::sqrt(trust));
  return deviations;
}

Posterior RobustRegression::posterior(double trust) const {
  const Vector prior = prior_deviations(trust);
  const Vector inverse_deviations = variances_.rsqrt();
  const Matrix design = inverse_deviations.asDiagonal() * expanded_.functions * prior.asDiagonal();
  Matrix precision = column_products(design, threads_);
  precision.diagonal().array() += 1;
  const Matrix root = inverse_root(precision, threads_);

  const Vector moment = design.transpose() * inverse_deviations.cwiseProduct(targets_);
  const Vector whitened = root.transpose() * moment;
  const Matrix factor = prior.asDiagonal() * root;
  return {factor * whitened, factor, noise_};
}

/// Factorises whichever is smaller: the covariance of the samples, or the precision of the weights.
RobustRegression::LeftOut RobustRegression::leave_one_out(double trust) const {
  const Matrix& functions = expanded_.functions;
  if (functions.rows() < functions.cols()) {
    Matrix covariance = row_products(functions * prior_deviations(trust).asDiagonal(), threads_);
    covariance.diagonal().array() += variances_;
    const Matrix precision = row_products(inverse_root(covariance, threads_), threads_, true);
    const Eigen::ArrayXd total = precision.diagonal().array().inverse();
    return {(precision * targets_).array() * total, total - variances_};
  }
  const Posterior weights = posterior(trust);
  const Matrix spread = product(functions, weights.factor, threads_, {.right_is_upper = true});
  const Eigen::ArrayXd leverage = (spread.rowwise().squaredNorm().array() / variances_).min(1 - 1e-9);
  return {(targets_ - (functions * weights.mean)).array() / (1 - leverage), variances_ * leverage / (1 - leverage)};
}

}  // namespace archcast::gp
