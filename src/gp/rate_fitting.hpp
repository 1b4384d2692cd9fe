#pragma once

#include "core/runner.hpp"
#include "gp/rate_model.hpp"

namespace archcast::gp {

/// One measured time.
struct RateSample {
  std::vector<RateTerm> terms;
  double log_time = 0;
  /// Whole networks share one level of noise, and parts of networks another.
  bool is_part = false;
  double noise_factor = 1;  ///< It multiplies the deviation of its noise.
  int fold = 0;             ///< The samples of a fold are left out together.
};

struct RatePrior {
  std::vector<double> group_deviations;  ///< The likelihood moves each from here.
  const RateModel* mean = nullptr;       ///< The weights are expected near this model's, or else near 0.
};

struct RateFit {
  RateModel model;
  double log_evidence = 0;  ///< Up to a constant.
  /// For each sample, what the other folds predict. Empty unless it was asked for, and there are two folds.
  std::vector<LogTime> left_out;
};

/// Gauss-Newton steps on the weights alternate with MacKay's updates of the deviations and the noise. The noise is
/// Student's t, so that a disturbed timing counts for little.
RateFit fit_rates(const std::vector<RateSample>& samples, const RatePrior& prior, bool cross_validate,
                  const Runner& runner);

}  // namespace archcast::gp
