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

Mixture::Mixture(Matrix functions, Vector targets, Priors priors, int threads)
    : functions_(std::move(functions)), targets_(std::move(targets)), priors_(std::move(priors)), threads_(threads) {
  const Eigen::Index rows = std::min(targets_.size(), most_rows);
  const Eigen::Index draws = priors_.noises.size();
  const Vector y = targets_.head(rows);

  // Each column is the flattened covariance that one group contributes at a variance of 1.
  Matrix of_groups = Matrix::Zero(rows * rows, priors_.variances.rows());
  for (Eigen::Index function = 0; function < functions_.cols(); ++function) {
    const Vector values = functions_.col(function).head(rows);
    of_groups.col(priors_.group_of[function]).reshaped(rows, rows) += values * values.transpose();
  }

  Vector evidence(draws);
  Eigen::ArrayXXd residuals(draws, rows);  // Each row's, when the others predict it.
  Eigen::ArrayXXd variances(draws, rows);
  parallel_for(draws, threads, [&](Eigen::Index draw) {
    Matrix covariance = product(of_groups, priors_.variances.col(draw)).reshaped(rows, rows);
    covariance.diagonal().array() += priors_.noises[draw];
    const Matrix root = inverse_root(covariance);
    const Vector whitened = root.transpose() * y;
    evidence[draw] = root.diagonal().array().log().sum() - (0.5 * whitened.squaredNorm());
    const Eigen::ArrayXd variance = root.rowwise().squaredNorm().array().inverse();
    variances.row(draw) = variance;
    residuals.row(draw) = (root * whitened).array() * variance;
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
    left_out_.mean[row] = y[row] - mean_residual;
    left_out_.deviation[row] = std::sqrt((weights * (variance + (residual - mean_residual).square())).sum());
  }
}

Posterior Mixture::posterior() const {
  // Draws that are evenly spaced by weight stand for the whole mixture.
  constexpr int marks = 32;
  std::map<Eigen::Index, double> shares;
  Eigen::Index draw = 0;
  double passed = weights_[0];
  for (int mark = 0; mark < marks; ++mark) {
    while (passed < (mark + 0.5) / marks && draw + 1 < weights_.size()) passed += weights_[++draw];
    shares[draw] += 1.0 / marks;
  }

  const Matrix gram = column_products(functions_, threads_);
  const Vector moment = functions_.transpose() * targets_;
  Posterior all{.mean = Vector::Zero(moment.size())};
  Matrix second_moment = Matrix::Zero(gram.rows(), gram.cols());
  for (const auto& [pick, share] : shares) {
    const double noise = priors_.noises[pick];
    const Vector deviations = Vector(priors_.variances.col(pick))(priors_.group_of).cwiseSqrt();
    Matrix precision = deviations.asDiagonal() * gram * deviations.asDiagonal() / noise;
    precision.diagonal().array() += 1;
    const Matrix covariance = row_products(deviations.asDiagonal() * inverse_root(precision, threads_), threads_, true);
    const Vector mean = covariance * moment / noise;
    all.mean += share * mean;
    all.noise += share * noise;
    second_moment += share * (covariance + (mean * mean.transpose()));
  }
  second_moment -= all.mean * all.mean.transpose();
  second_moment.diagonal().array() += 1e-11;
  all.factor = upper_root(second_moment);
  return all;
}

}  // namespace archcast::gp
