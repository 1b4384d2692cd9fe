#pragma once

#include "core/statistics.hpp"
#include "gp/matrix.hpp"
#include "gp/process.hpp"

namespace archcast::gp {

/// Bayesian linear regression whose prior variances are not fitted but averaged over, by their evidence. Ten rows
/// cannot settle twenty variances, and the best single setting would be far too sure of itself.
class Mixture {
 public:
  /// Random draws of the hyperparameters.
  struct Priors {
    Indices group_of;  ///< For each basis function, the group whose variance its weight has.
    Matrix variances;  ///< [groups, draws]
    Vector noises;     ///< [draws]
  };

  /// With more rows, only the first so many weigh the draws. All of them shape the posterior.
  static constexpr Eigen::Index most_rows = 64;

  /// functions [rows, functions], targets [rows]
  Mixture(Matrix functions, Vector targets, Priors priors, int threads);

  /// The log marginal likelihood of the rows that weigh the draws, up to a constant.
  double log_evidence() const { return log_evidence_; }
  /// The prediction for each of those rows from the others. The draws are weighed without it too.
  const Gaussian& leave_one_out() const { return left_out_; }
  /// The posterior mean of a group's variance.
  double variance(Eigen::Index group) const { return priors_.variances.row(group).dot(weights_); }
  /// The one Gaussian with the mixture's mean and covariance.
  Posterior posterior() const;

 private:
  Matrix functions_;
  Vector targets_;
  Priors priors_;
  int threads_;
  Vector weights_;  ///< [draws], adding up to 1.
  double log_evidence_ = 0;
  Gaussian left_out_;
};

}  // namespace archcast::gp
