#include "neural/diffusion/generator.hpp"

#include <bit>

#include "core/error.hpp"
#include "neural/compute.hpp"
#include "neural/diffusion/samplers.hpp"
#include "neural/nodes.hpp"

#include "neural/torchscript/script.hpp"

namespace archcast::neural {
namespace {

std::optional<space::Architecture> threshold(const space::Space& space, const std::vector<space::Numbers>& combinations,
                                             const float* state, Rng& rng) {
  space::Choices ops(space.variables(), space::empty_node);
  for (auto& chosen : ops) {
    for (const std::int16_t op : space::op_range(0, space.operations())) {
      if (*state++ > 0 && std::exchange(chosen, op) != space::empty_node) return std::nullopt;
    }
  }
  if (!space.valid(ops)) return std::nullopt;
  return space.from_choices(ops, combinations[std::max_element(state, state + combinations.size()) - state], rng);
}

}  // namespace

Generator::Generator(const model::ScoreModel& model, const Runner& runner)
    : runner_(runner),
      scope_(runner),
      random_(scope_.device()),
      info_(model.info),
      network_(load_score_network(model)),
      adjacency_(score_adjacency(info_).to(device())) {
  network_->to(device());
}

Tensor Generator::denoise(const Tensor& noisy, const Tensor& noise) {
  const torch::NoGradGuard no_grad;
  return ScoreNetworkImpl::expected_state(network_(noisy, adjacency_, noise));
}

Generator::Step& Generator::step_for(int count) {
  // Each captured graph keeps a pool of memory, so off the CPU there are only a few sizes.
  const std::int64_t size = device().is_cpu() ? count : std::bit_ceil(static_cast<unsigned>(count));
  Step& step = steps_[size];
  if (step.run) return step;
  step.noisy = torch::zeros({size, StateLayout(info_).width()}, device());
  step.noise = torch::empty({size}, device());
  step.run.emplace(
      "the sampling step", [this, &step] { step.expected = denoise(step.noisy, step.noise); },
      Replay::capture_for(device()), runner_);
  return step;
}

std::vector<std::optional<space::Architecture>> Generator::sample(int count, const model::SamplerOptions& options,
                                                                  std::uint64_t seed, const Guide& guide) {
  const std::int64_t width = StateLayout(info_).width();
  Step& step = step_for(count);
  const auto run = [&](const Tensor& noisy, double noise) {
    runner_.throw_if_cancelled();
    step.noisy.narrow(0, 0, count).copy_(noisy);
    step.noise.fill_(noise);
    step.run.value()();
    return step.expected.narrow(0, 0, count).clone();
  };
  Tensor estimate;
  const Denoiser guided = [&](const Tensor& noisy, double noise) {
    if (!guide) return run(noisy, noise);
    if (!estimate.defined()) estimate = run(noisy, noise);
    // Weighting the data by exp(g . x) is the same as moving the noisy state by noise² g. Unlike adding g to the score,
    // this keeps what the model knows of valid architectures however strong the guidance is.
    return estimate = run(noisy.add(guide(estimate, noise), noise * noise), noise);
  };
  seed_device(device(), seed);
  const auto states = to_vector<float>(run_sampler(guided, info_.sde, options, torch::randn({count, width}, device())));
  std::vector<std::optional<space::Architecture>> samples;
  samples.reserve(count);
  Rng rng(seed);
  for (int row = 0; row < count; ++row)
    samples.push_back(threshold(*info_.space, info_.combinations, &states[row * width], rng));
  return samples;
}

GeneratedSamples Generator::generate(int count, const model::SamplerOptions& options, std::uint64_t seed) {
  constexpr long cpu_batch = 250;  // So many stay in the cache.
  const long batch = device().is_cpu() ? cpu_batch : 64 * cpu_batch;
  GeneratedSamples result;
  Progress progress(runner_, "sampling", count);
  for (long drawn = 0; result.valid.size() < count && drawn < (10L * count) + cpu_batch;) {
    const bool at_first = drawn < count;
    const long wanted = at_first ? count - drawn : 16 + (2 * (count - std::ssize(result.valid)));
    const auto size = static_cast<int>(std::min(batch, wanted));
    for (const auto& architecture : sample(size, options, mix_seed(seed, drawn))) {
      if (architecture && result.valid.size() < count) result.valid.push_back(*architecture);
    }
    if (at_first) result.valid_at_first = result.valid.size();
    drawn += size;
    progress.update(result.valid.size());
  }
  return result;
}

ScoreLoss Generator::loss(std::span<const space::Architecture> architectures, std::uint64_t seed) {
  constexpr std::int64_t rows = 8192;  // a smaller set is gone through several times, with other noise
  const StateLayout layout(info_);
  ScoreNetwork untrained(info_);
  untrained->to(device());
  seed_device(torch::kCPU, seed);
  const Tensor picks =
      torch::randperm(std::ssize(architectures)).index({torch::arange(rows) % std::ssize(architectures)});
  const auto batches = layout.choices(architectures).index({picks}).split(512);
  ScoreLoss loss;
  for (const Tensor& choices : batches) {
    const Tensor clean = layout.state(choices).to(device());
    const Tensor noise =
        info_.sde.noise(torch::empty({clean.size(0)}).uniform_(model::Sde::first_time, 1)).to(device());
    const Tensor noisy = clean + (noise.unsqueeze(1) * torch::randn(clean.sizes()).to(device()));
    const auto share = [&](const Tensor& expected) {
      return score_matching_loss(expected, clean, noise).item<double>() / batches.size();
    };
    loss.model += share(denoise(noisy, noise));
    loss.independent += share(ScoreNetworkImpl::expected_state(untrained->independent(noisy, noise)));
  }
  return loss;
}

}  // namespace archcast::neural
