#include "gp/robust_regression.hpp"

#include <cmath>

#include "gp/heavy_tails.hpp"

namespace archcast::gp {

bool clearly_smaller(const Vector& errors, const Vector& others, double standard_errors) {
  const Eigen::ArrayXd gains = others.array().abs() - errors.array().abs();
  return gains.mean() > standard_errors * std::sqrt(variance_of(gains) / (gains.size() - 1.0));
}

RobustRegression::RobustRegression(const Hyperparameters& hyperparameters, Basis basis, const Samples& samples,
                                   double encoder_prior_variance, const Runner& runner)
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
    const auto [residuals, variances] = leave_one_out(encoder_prior_variance);
    variances_ = usual + excess_noise(residuals, usual + variances.max(0), noise_, hyperparameters.believed_sign());
  }
}

void RobustRegression::try_laplace_noise(double encoder_prior_variance, const Runner& runner) {
  constexpr Eigen::Index fewest_to_show_skew = 30;
  if (targets_.size() < fewest_to_show_skew) return;
  const Eigen::ArrayXd of_students_t = variances_;
  const LeftOut before = leave_one_out(encoder_prior_variance);
  LeftOut now = before;
  // Least absolute errors by reweighting: a row's variance is in proportion to its residual, from half the median on.
  for (int round = 0; round < 4; ++round) {
    runner.throw_if_cancelled();
    const Eigen::ArrayXd sizes = now.residuals.abs();
    const double least = quantile(as_values(sizes), 0.5) / 2;
    if (least > 0) variances_ = of_students_t * (sizes / least).max(1);
    now = leave_one_out(encoder_prior_variance);
  }
  if (!clearly_smaller(now.residuals, before.residuals)) variances_ = of_students_t;
}

Gaussian RobustRegression::predict_left_out(double encoder_prior_variance) const {
  const auto [residuals, variances] = leave_one_out(encoder_prior_variance);
  return {targets_.array() - residuals, (variances.max(0) + expanded_.residual_variance.array() + noise_).sqrt()};
}

Vector RobustRegression::prior_deviations(double encoder_prior_variance) const {
  Vector deviations = Vector::Ones(basis_.size());
  deviations.segment(first_learned_, basis_.inputs() - first_learned_).setConstant(std::sqrt(encoder_prior_variance));
  return deviations;
}

Posterior RobustRegression::posterior(double encoder_prior_variance) const {
  const Vector prior = prior_deviations(encoder_prior_variance);
  const Vector inverse_deviations = variances_.rsqrt();
  const Matrix design = inverse_deviations.asDiagonal() * expanded_.functions * prior.asDiagonal();
  Matrix precision = column_products(design, threads_);
  precision.diagonal().array() += 1;
  const Matrix root = inverse_cholesky_upper(precision, threads_);

  const Vector moment = design.transpose() * inverse_deviations.cwiseProduct(targets_);
  const Vector whitened = root.transpose() * moment;
  const Matrix factor = prior.asDiagonal() * root;
  return {factor * whitened, factor, noise_};
}

/// Factorises whichever is smaller: the covariance of the samples, or the precision of the weights.
RobustRegression::LeftOut RobustRegression::leave_one_out(double encoder_prior_variance) const {
  const Matrix& functions = expanded_.functions;
  if (functions.rows() < functions.cols()) {
    Matrix covariance = gram(functions * prior_deviations(encoder_prior_variance).asDiagonal(), threads_);
    covariance.diagonal().array() += variances_;
    const Matrix precision = gram(inverse_cholesky_upper(covariance, threads_), threads_, true);
    const Eigen::ArrayXd total = precision.diagonal().array().inverse();
    return {(precision * targets_).array() * total, total - variances_};
  }
  const Posterior weights = posterior(encoder_prior_variance);
  const Matrix spread = product(functions, weights.factor, threads_, {.right_is_upper = true});
  const Eigen::ArrayXd leverage = (spread.rowwise().squaredNorm().array() / variances_).min(1 - 1e-9);
  return {(targets_ - (functions * weights.mean)).array() / (1 - leverage), variances_ * leverage / (1 - leverage)};
}

}  // namespace archcast::gp
