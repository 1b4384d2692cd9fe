#pragma once

#include "core/runner.hpp"
#include "gp/hyperparameters.hpp"
#include "gp/process.hpp"

namespace archcast::gp {

/// Whether the errors are smaller in size than the others by more than so many standard errors, row by row.
bool clearly_smaller(const Vector& errors, const Vector& others, double standard_errors = 1);

/// Bayesian linear regression on a basis, whose noise has the heavy tails of Student's t.
///
/// `encoder_prior_variance` is the prior variance of the learned blocks' inputs, if the basis has those.
class RobustRegression {
 public:
  RobustRegression(const Hyperparameters& hyperparameters, Basis basis, const Samples& samples,
                   double encoder_prior_variance, const Runner& runner);

  /// Disturbed timings are skewed, and their mean lies well above their median. Laplace's noise aims at the median, and
  /// is kept if the rows then predict each other clearly better.
  void try_laplace_noise(double encoder_prior_variance, const Runner& runner);

  GaussianProcess solve(double encoder_prior_variance) const { return {basis_, posterior(encoder_prior_variance)}; }
  /// What the other samples predict for each.
  Gaussian predict_left_out(double encoder_prior_variance) const;

 private:
  /// Each sample's residual when the others predict it, and the variance that the weights add to that prediction.
  struct LeftOut {
    Eigen::ArrayXd residuals, variances;
  };

  Vector prior_deviations(double encoder_prior_variance) const;
  Posterior posterior(double encoder_prior_variance) const;
  LeftOut leave_one_out(double encoder_prior_variance) const;

  int threads_;
  Basis basis_;
  Eigen::Index first_learned_;
  double noise_;
  Vector targets_;
  Basis::Expansion expanded_;
  Eigen::ArrayXd variances_;  ///< Each sample's noise, which is raised for those that the others predict badly.
};

}  // namespace archcast::gp
