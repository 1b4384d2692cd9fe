#include "core/log.hpp"
#include "nn/nodes.hpp"
#include "nn/score.hpp"
#include "nn/structure.hpp"
#include "search/methods.hpp"

namespace archcast {
namespace {

constexpr std::size_t round_size = 256;

/// A differentiable stand-in for one quantity, which has mean 0 and deviation 1 on unguided samples.
class Surrogate {
 public:
  Surrogate(const Archive& unguided, std::size_t index, torch::Device device)
      : problem_(unguided.problem()), index_(index) {
    if (quantity().predictor == nullptr) {
      structure_ = Structure(*problem_.space, true);
      structure_->to(device);
    }
    std::vector<Architecture> architectures;
    for (const Candidate& candidate : unguided.candidates()) architectures.push_back(candidate.architecture);
    const torch::NoGradGuard no_grad;
    const Tensor values =
        (*this)(node_tensor(*problem_.space, architectures).to(device), resolution_tensor(architectures).to(device), 0);
    mean_ = values.mean().item<double>();
    deviation_ = std::max(values.std(false).item<double>(), 1e-6);
    unguided_ = (values.cpu().to(torch::kFloat64) - mean_) / deviation_;
  }

  Tensor operator()(const Tensor& nodes, const Tensor& sides, double noise) {
    const Quantity& own = quantity();
    if (own.predictor != nullptr)
      return (own.predictor->soft_value(nodes, sides, noise, own.task, own.head) - mean_) / deviation_;
    const auto costs = std::ranges::find(structure_->blocks(), "costs", &FeatureBlock::name);
    return (structure_(nodes, sides).select(1, costs->first + own.head) - mean_) / deviation_;
  }

  /// Where a limit lies on this scale: read from a line through the unguided samples that are nearest to it.
  double place(const Limit& limit, const Archive& unguided) const {
    std::vector<double> offsets;
    for (const Candidate& candidate : std::span(unguided.candidates()).first(unguided_.size(0))) {
      const double value = limit.value(candidate.estimates[index_]);
      offsets.push_back(limit.bound > 0 ? std::log(std::max(value / limit.bound, 1e-6)) : value - limit.bound);
    }
    const Tensor nearest = to_tensor(offsets).abs().argsort().slice(0, 0, 2 + (std::ssize(offsets) / 3));
    const Tensor x = to_tensor(offsets).index({nearest});
    const Tensor y = unguided_.index({nearest});
    return std::clamp((y.mean() - (x.mean() * y.std(false) / x.std(false).clamp_min(1e-12))).item<double>(), -20.0,
                      20.0);
  }

 private:
  const Quantity& quantity() const { return problem_.quantities[index_]; }

  const Problem& problem_;
  std::size_t index_;
  Structure structure_{nullptr};
  double mean_ = 0;
  double deviation_ = 1;
  Tensor unguided_;
};

/// Pulls samples toward the goals, and holds each to the limits with a Lagrange multiplier of its own.
class Guidance {
 public:
  Guidance(const Problem& problem, const Generator& generator) : problem_(problem), layout_(generator.info()) {
    std::vector<float> sides;
    std::vector<float> bar(layout_.width() - layout_.resolutions().size());
    for (const int resolution : layout_.resolutions()) {
      sides.push_back(problem.resolutions[nearest_resolution(problem.resolutions, resolution)]);
      bar.push_back(sides.back() == resolution ? 0 : -20);
    }
    sides_ = to_tensor(sides).to(generator.device());
    bar_ = to_tensor(bar).to(generator.device());
  }

  /// Only keeps samples to the problem's resolutions.
  Guide idle() const {
    return [this](const Tensor&, double) { return bar_; };
  }

  void calibrate(const Archive& unguided) {
    const auto surrogate = [&](std::size_t quantity) -> Surrogate& {
      return surrogates_.try_emplace(quantity, unguided, quantity, bar_.device()).first->second;
    };
    for (const Goal& goal : problem_.goals) surrogate(goal.quantity);
    for (const Limit& limit : problem_.limits) places_.push_back(surrogate(limit.quantity).place(limit, unguided));
  }

  /// The samples' pulls range up to `strongest`, since too strong a pull gives one architecture over and over. With two
  /// goals, each sample weighs them differently.
  Guide for_batch(int count, double strongest, Rng& rng) {
    std::vector<float> pulls;
    for (int sample = 0; sample < count; ++sample) {
      const double strength = strongest * std::pow(0.15, rng.uniform());
      const double share = problem_.goals.size() > 1 ? rng.uniform() : 1;
      pulls.insert(pulls.end(), {static_cast<float>(strength * share), static_cast<float>(strength * (1 - share))});
    }
    pulls_ = to_tensor(pulls, {count, 2}).to(bar_.device());
    multipliers_ = pulls_.new_zeros({std::ssize(places_), count});
    gradient_ = Tensor();
    return [this](const Tensor& estimate, double noise) { return steer(estimate, noise); };
  }

 private:
  Tensor steer(const Tensor& estimate, double noise) {
    const torch::AutoGradMode with_gradients(true);
    const Tensor state = estimate.detach().requires_grad_();
    const auto [nodes, resolution] = layout_.parts((state + 1) / 2);
    const Tensor sides = resolution.mv(sides_) / resolution.sum(1);
    std::map<std::size_t, Tensor> values;
    for (auto& [quantity, surrogate] : surrogates_) values[quantity] = surrogate(nodes, sides, noise);

    Tensor total = state.sum() * 0;
    for (std::int64_t at = 0; at < problem_.goals.size(); ++at)
      total = total + (problem_.goals[at].sign() * (pulls_.select(1, at) * values[problem_.goals[at].quantity]).sum());
    for (std::int64_t at = 0; at < places_.size(); ++at) {
      const Limit& limit = problem_.limits[at];
      const Tensor excess = (values[limit.quantity] - places_[at]) * (limit.upper ? 1 : -1);
      multipliers_[at].add_(excess.detach().clamp(-3, 3) * (0.5 + (pulls_.sum(1) / 8))).clamp_(0, 50);
      total = total - (multipliers_[at].clone() * excess).sum();
    }
    // Averaging damps the swing between a gradient and the estimate that it causes.
    const Tensor gradient = torch::autograd::grad({total}, {state}).front().nan_to_num().clamp(-8, 8);
    gradient_ = gradient_.defined() ? torch::lerp(gradient_, gradient, 0.5) : gradient / 2;
    return gradient_ + bar_;
  }

  const Problem& problem_;
  StateLayout layout_;
  Tensor sides_;  ///< For each of the model's resolutions, the nearest that may be used.
  Tensor bar_;    ///< [width], far below 0 for resolutions that may not be used.
  std::map<std::size_t, Surrogate> surrogates_;
  std::vector<double> places_;  ///< Of the limits.
  Tensor pulls_, multipliers_, gradient_;
};

}  // namespace

void search_by_diffusion(Archive& archive, Generator& generator, const DiffusionOptions& options, std::size_t budget,
                         std::uint64_t seed) {
  const Problem& problem = archive.problem();
  Guidance guidance(problem, generator);
  Rng rng(seed);
  Progress progress("sampling", budget);
  bool guided = false;
  for (std::size_t drawn = 0; drawn < budget;) {
    const auto count =
        static_cast<int>(std::min(drawn == 0 ? std::min(round_size, (budget + 1) / 2) : round_size, budget - drawn));
    std::vector<Architecture> valid;
    for (auto& sample : generator.sample(count, options.sampler, mix_seed(seed, drawn),
                                         guided ? guidance.for_batch(count, options.guidance, rng) : guidance.idle())) {
      if (sample)
        valid.push_back(
            {sample->ops, problem.resolutions[nearest_resolution(problem.resolutions, sample->resolution)]});
    }
    archive.add(valid);
    if (!guided && options.guidance > 0 && archive.candidates().size() >= 2) {
      guidance.calibrate(archive);
      guided = true;
    }
    progress.update(drawn += count);
  }
}

}  // namespace archcast
