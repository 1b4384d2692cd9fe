#pragma once

#include "nn/score.hpp"
#include "search/options.hpp"

namespace archcast {

/// Runs the SDE backwards from `start`, which is standard normal [batch, width], and returns the denoiser's last
/// estimate. It draws from LibTorch's generator.
///
/// `euler` is Euler-Maruyama in equal steps of time. `fast` is the stochastic DPM-Solver++ (Lu et al., 2022) in equal
/// steps of log noise: it solves the linear part exactly, and extrapolates the estimate from the step before.
Tensor run_sampler(const Denoiser& denoise, const Sde& sde, const SamplerOptions& options, const Tensor& start);

}  // namespace archcast
