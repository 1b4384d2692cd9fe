#pragma once

#include "nn/heads.hpp"

namespace archcast {

/// Bayesian linear regression whose prior variances are not fitted but averaged over, by their evidence. Ten rows
/// cannot settle twenty variances, and the best single setting would be far too sure of itself.
class Mixture {
 public:
  struct Priors {
    Tensor group_of;   ///< [functions], the group that each basis function's weight belongs to
    Tensor variances;  ///< [draws, groups]
    Tensor noises;     ///< [draws]
  };

  /// Rows beyond these still shape the weights, but not the choice among priors.
  static constexpr std::int64_t most_rows = 64;

  /// functions [rows, functions], targets [rows]
  Mixture(const Tensor& functions, const Tensor& targets, Priors priors);

  /// Of the first most_rows rows.
  double log_evidence() const { return evidence_.logsumexp(0).item<double>(); }
  /// For each of those, given the others. The priors are weighed without it too.
  const Belief& leave_one_out() const { return left_out_; }
  /// The posterior mean of a group's variance.
  double variance(std::int64_t group) const {
    return evidence_.softmax(0).dot(priors_.variances.select(1, group)).item<double>();
  }
  /// The one Gaussian with the mixture's mean and covariance.
  Posterior posterior() const;

 private:
  Tensor functions_, targets_;
  Priors priors_;
  Tensor evidence_;  ///< [draws], as logarithms
  Belief left_out_;
};

}  // namespace archcast
