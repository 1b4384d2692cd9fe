#pragma once

#include "core/statistics.hpp"
#include "gp/matrix.hpp"
#include "gp/process.hpp"

namespace archcast::gp {

/// Bayesian linear regression whose prior is not fitted but averaged over, by the evidence. Ten rows cannot settle
/// twenty variances, and the best single setting would be far too sure of itself.
class Mixture {
 public:
  /// Random draws of the hyperparameters.
  struct Priors {
    Indices group_of;  ///< For each basis function, the group whose variance its weight has.
    Matrix variances;  ///< [groups, draws]
    Vector noises;     ///< [draws]
    Indices leads;     ///< [draws], the one function whose weight is not expected to be 0.
    Vector slopes;     ///< [draws], what that weight is expected to be.
  };

  /// The work for each draw grows with the cube of the rows, so it takes at most these.
  static constexpr Eigen::Index most_rows = 64;

  /// functions [rows, functions], targets [rows]
  Mixture(Matrix functions, const Vector& targets, Priors priors, int threads);

  /// The log marginal likelihood, up to a constant.
  double log_evidence() const { return log_evidence_; }
  /// The prediction for each row from the others. The draws are weighed without it too.
  const Gaussian& leave_one_out() const { return left_out_; }
  /// The posterior mean of a group's variance.
  double variance(Eigen::Index group) const { return priors_.variances.row(group).dot(weights_); }
  /// The one Gaussian with the mixture's mean and covariance, for the product of `map` and the weights.
  Posterior posterior(const Matrix& map) const;

 private:
  Vector posterior_mean(Eigen::Index draw) const;

  Matrix functions_;
  Priors priors_;
  int threads_;
  Matrix duals_;    ///< [rows, draws]: each draw's inverse covariance, times the targets less their prior mean.
  Vector weights_;  ///< [draws], adding up to 1.
  double log_evidence_ = 0;
  Gaussian left_out_;
};

}  // namespace archcast::gp
