#include "gp/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/parallel.hpp"

namespace archcast::gp {
namespace {

Vector softmax(const Vector& logs) {
  const Vector shifted = (logs.array() - logs.maxCoeff()).exp();
  return shifted / shifted.sum();
}

}  // namespace

Mixture::Mixture(Matrix functions, const Vector& targets, Priors priors, int threads)
    : functions_(std::move(functions)),
      priors_(std::move(priors)),
      threads_(threads),
      duals_(targets.size(), priors_.noises.size()) {
  const Eigen::Index rows = targets.size();
  const Eigen::Index draws = priors_.noises.size();

  // Each column is the flattened covariance that one group contributes at a variance of 1.
  Matrix of_groups = Matrix::Zero(rows * rows, priors_.variances.rows());
  for (Eigen::Index function = 0; function < functions_.cols(); ++function) {
    const Vector values = functions_.col(function);
    of_groups.col(priors_.group_of[function]).reshaped(rows, rows) += values * values.transpose();
  }

  Vector evidence(draws);
  Eigen::ArrayXXd residuals(draws, rows);  // Each row's, when the others predict it.
  Eigen::ArrayXXd variances(draws, rows);
  parallel_for(draws, threads, [&](Eigen::Index draw) {
    Matrix covariance = product(of_groups, priors_.variances.col(draw)).reshaped(rows, rows);
    covariance.diagonal().array() += priors_.noises[draw];
    const Matrix root = inverse_cholesky_upper(covariance);
    const Vector whitened = root.transpose() * (targets - (priors_.slopes[draw] * functions_.col(priors_.leads[draw])));
    evidence[draw] = root.diagonal().array().log().sum() - (0.5 * whitened.squaredNorm());
    const Eigen::ArrayXd variance = root.rowwise().squaredNorm().array().inverse();
    variances.row(draw) = variance;
    duals_.col(draw) = root * whitened;
    residuals.row(draw) = duals_.col(draw).array() * variance;
  });
  weights_ = softmax(evidence);
  log_evidence_ = evidence.maxCoeff() - std::log(weights_.maxCoeff());

  left_out_ = {Vector(rows), Vector(rows)};
  for (Eigen::Index row = 0; row < rows; ++row) {
    const Eigen::ArrayXd residual = residuals.col(row);
    const Eigen::ArrayXd variance = variances.col(row);
    // Dividing by the row's own likelihood gives the evidence of the other rows.
    const Eigen::ArrayXd weights =
        softmax(evidence.array() + (0.5 * ((residual.square() / variance) + variance.log())));
    const double mean_residual = (weights * residual).sum();
    left_out_.mean[row] = targets[row] - mean_residual;
    left_out_.deviation[row] = std::sqrt((weights * (variance + (residual - mean_residual).square())).sum());
  }
}

Vector Mixture::posterior_mean(Eigen::Index draw) const {
  Vector mean =
      Vector(priors_.variances.col(draw))(priors_.group_of).cwiseProduct(functions_.transpose() * duals_.col(draw));
  mean[priors_.leads[draw]] += priors_.slopes[draw];
  return mean;
}

Posterior Mixture::posterior(const Matrix& map) const {
  Vector mean = Vector::Zero(functions_.cols());
  for (Eigen::Index draw = 0; draw < weights_.size(); ++draw) {
    if (weights_[draw] > 1e-9) mean += weights_[draw] * posterior_mean(draw);
  }

  // For the covariance, draws that are evenly spaced by weight stand for the whole mixture.
  constexpr int marks = 32;
  std::map<Eigen::Index, double> shares;
  Eigen::Index draw = 0;
  double passed = weights_[0];
  for (int mark = 0; mark < marks; ++mark) {
    while (passed < (mark + 0.5) / marks && draw + 1 < weights_.size()) passed += weights_[++draw];
    shares[draw] += 1.0 / marks;
  }

  Matrix covariance = Matrix::Zero(mean.size(), mean.size());
  for (const auto& [pick, share] : shares) {
    const Vector variances = Vector(priors_.variances.col(pick))(priors_.group_of);
    const Matrix with_rows = variances.asDiagonal() * functions_.transpose();
    Matrix among_rows = product(functions_, with_rows);
    among_rows.diagonal().array() += priors_.noises[pick];
    const Vector offset = posterior_mean(pick) - mean;
    // The small excess keeps rounding errors from making a variance negative.
    covariance.diagonal() += (share * (1 + 1e-7)) * variances;
    covariance += share * ((offset * offset.transpose()) -
                           gram(product(with_rows, inverse_cholesky_upper(among_rows)), threads_));
  }
  covariance = product(product(map, covariance, threads_), map.transpose(), threads_);
  covariance.diagonal().array() += 1e-11;
  return {map * mean, upper_root(covariance), priors_.noises.dot(weights_)};
}

}  // namespace archcast::gp
