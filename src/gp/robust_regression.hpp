#pragma once

#include "core/runner.hpp"
#include "gp/hyperparameters.hpp"
#include "gp/process.hpp"

namespace archcast::gp {

/// Bayesian linear regression on a basis, whose noise has the heavy tails of Student's t.
///
/// `trust` is the prior variance of the learned blocks' inputs, if the basis has those.
class RobustRegression {
 public:
  RobustRegression(const Hyperparameters& hyperparameters, Basis basis, const Samples& samples, double trust,
                   const Runner& runner);

  GaussianProcess solve(double trust) const { return {basis_, posterior(trust)}; }
  /// What the other samples predict for each.
  Gaussian predict_left_out(double trust) const;

 private:
  /// Each sample's residual when the others predict it, and the variance that the weights add to that prediction.
  struct LeftOut {
    Eigen::ArrayXd residuals, variances;
  };

  Vector prior_deviations(double trust) const;
  Posterior posterior(double trust) const;
  LeftOut leave_one_out(double trust) const;

  int threads_;
  Basis basis_;
  Eigen::Index first_learned_;
  double noise_;
  Vector targets_;
  Basis::Expansion expanded_;
  Eigen::ArrayXd variances_;  ///< Each sample's noise, which is raised for those that the others predict badly.
};

}  // namespace archcast::gp
