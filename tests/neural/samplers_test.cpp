#include "neural/diffusion/samplers.hpp"

#include "support/devices.hpp"

namespace archcast::neural {
namespace {

ON_EACH_DEVICE(Samplers);

/// A quarter of the mass at -1 and the rest at 1.5, each with a deviation of 0.3.
Tensor denoise_mixture(const Tensor& noisy, double noise) {
  const Tensor means = to_tensor(std::vector{-1.0F, 1.5F}).to(noisy.device());
  const Tensor weights = to_tensor(std::vector{0.25F, 0.75F}).to(noisy.device());
  const double variance = 0.09 + (noise * noise);
  const Tensor shares = (weights.log() - ((noisy - means).square() / (2 * variance))).softmax(1);
  const Tensor score = (shares * (means - noisy) / variance).sum(1, true);
  return noisy + (noise * noise * score);
}

TEST_P(Samplers, RecoverAMixtureWhoseScoreIsKnown) {
  for (const model::Sde& sde :
       {model::Sde{.sigma_min = 0.02, .sigma_max = 40}, model::Sde{.kind = model::SdeKind::vp}}) {
    for (const model::SamplerOptions& options : {model::SamplerOptions{},
                                                 {.corrector = 1},
                                                 {.sampler = model::Sampler::euler},
                                                 {.sampler = model::Sampler::euler, .steps = 300, .corrector = 1}}) {
      SCOPED_TRACE(fmt::format("SDE {}, {} steps, corrector {}", static_cast<int>(sde.kind), options.step_count(),
                               options.corrector));
      const Tensor x = run_sampler(denoise_mixture, sde, options, torch::randn({6000, 1}, device()));
      const Tensor left = x.masked_select(x < 0.2);
      const Tensor right = x.masked_select(x >= 0.2);
      EXPECT_NEAR(left.numel() / 6000.0, 0.25, 0.025);
      EXPECT_NEAR(left.mean().item<double>(), -1, 0.03);
      EXPECT_NEAR(right.mean().item<double>(), 1.5, 0.02);
      EXPECT_NEAR(right.std().item<double>(), 0.3, 0.02);
    }
  }
}

}  // namespace
}  // namespace archcast::neural
