#include "neural/diffusion/samplers.hpp"

namespace archcast::neural {
namespace {

/// Both samplers keep x / scale, which is data + noise z.
class Chain {
 public:
  Chain(const Denoiser& denoise, const model::SamplerOptions& options, Tensor state, double noise)
      : denoise_(denoise), options_(options), state_(std::move(state)), noise_(noise) {}

  Tensor estimate() const { return denoise_(state_, noise_); }
  double noise() const { return noise_; }

  /// Moves to keep * state + pull * target + spread * z, which has the given noise, and then runs the corrector.
  void advance(double keep, double pull, const Tensor& target, double spread, double noise) {
    state_ = torch::randn_like(state_).mul_(spread).add_(state_, keep).add_(target, pull);
    noise_ = noise;
    // Langevin steps of length 2 (snr * noise)², which is Song et al.'s where the score's norm is as expected.
    const double share = 2 * options_.snr * options_.snr;
    for (int step = 0; step < options_.corrector; ++step)
      state_ = torch::lerp(state_, estimate(), share).add_(torch::randn_like(state_), noise_ * std::sqrt(2 * share));
  }

 private:
  const Denoiser& denoise_;
  const model::SamplerOptions& options_;
  Tensor state_;
  double noise_;
};

void euler_maruyama(Chain& chain, const model::Sde& sde, int steps) {
  const double dt = (1 - model::Sde::first_time) / steps;
  for (int step = 0; step < steps; ++step) {
    const double t = 1 - (step * dt);
    const double variance = sde.diffusion(t) * dt;
    const double pull = variance / (sde.scale(t) * chain.noise() * chain.noise());
    const double next = sde.scale(t - dt);
    chain.advance(((sde.scale(t) * (1 - (sde.drift(t) * dt))) - pull) / next, pull / next, chain.estimate(),
                  std::sqrt(variance) / next, sde.noise(t - dt));
  }
}

void dpm_solver(Chain& chain, const model::Sde& sde, int steps) {
  const double ratio = std::pow(sde.noise(model::Sde::first_time) / chain.noise(), 1.0 / steps);
  Tensor before;
  for (int step = 0; step < steps; ++step) {
    const Tensor estimate = chain.estimate();
    const double next = chain.noise() * ratio;
    const double pull = 1 - (ratio * ratio);
    chain.advance(1 - pull, pull, before.defined() ? torch::lerp(before, estimate, 1.5) : estimate,
                  next * std::sqrt(pull), next);
    before = estimate;
  }
}

}  // namespace

Tensor run_sampler(const Denoiser& denoise, const model::Sde& sde, const model::SamplerOptions& options,
                   const Tensor& start) {
  Chain chain(denoise, options, start * sde.noise(1.0), sde.noise(1.0));
  (options.sampler == model::Sampler::euler ? euler_maruyama : dpm_solver)(chain, sde, options.step_count());
  return chain.estimate();
}

}  // namespace archcast::neural
