#pragma once

#include "train/kernel_fit.hpp"

namespace archcast {

struct FittedHead {
  HeadPtr head;
  double trust = 0;  ///< The prior variance that the network's features were given. 0 if they did not help.
};

/// Fits hyperparameters on `train`. Then `valid`, which those have not seen, settles how far to trust the network's
/// features and how hard to discount outliers, and calibrates the intervals. The head learns from both.
FittedHead fit_bayesian_head(const FeatureBlocks& blocks, const Warp& warp, const HeadRows& train,
                             const HeadRows& valid, int inducing, std::uint64_t seed);

/// The network's own prediction in `column`, rescaled on `train` and with an interval calibrated on `valid`.
FittedHead fit_plain_head(std::int64_t column, const Warp& warp, const HeadRows& train, const HeadRows& valid);

/// The conformal 5% and 95% points of held-out residuals in deviations, drawn toward the normal ones when few.
Spread calibrate(const Belief& belief, const Tensor& targets);

}  // namespace archcast
