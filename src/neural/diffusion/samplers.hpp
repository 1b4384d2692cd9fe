#pragma once

#include "model/score_model.hpp"
#include "neural/diffusion/score.hpp"

namespace archcast::neural {

/// Runs the SDE backwards from `start`, which is standard normal [batch, width], and returns the denoiser's last
/// estimate. It draws from LibTorch's generator.
///
/// `euler` is Euler-Maruyama in equal steps of time. `fast` is the stochastic DPM-Solver++ (Lu et al., 2022) in equal
/// steps of log noise: it solves the linear part exactly, and extrapolates the estimate from the step before.
Tensor run_sampler(const Denoiser& denoise, const model::Sde& sde, const model::SamplerOptions& options,
                   const Tensor& start);

}  // namespace archcast::neural
