#include "neural/diffusion/guidance.hpp"

#include "gp/ridge.hpp"
#include "neural/diffusion/score.hpp"
#include "neural/diffusion/soft_quantity.hpp"
#include "neural/nodes.hpp"
#include "neural/predictor/structure.hpp"

namespace archcast::neural {
namespace {

constexpr std::size_t round_size = 256;

/// The numbers nearest to these that the problem allows.
space::Numbers nearest_allowed(const search::Problem& problem, space::Numbers numbers) {
  for (std::size_t variable = 0; variable < numbers.size(); ++variable) {
    const auto& grid = problem.grids[variable];
    numbers[variable] = grid[space::nearest_in(grid, numbers[variable])];
  }
  return numbers;
}

/// Of soft nodes, numbers and the noise, as SoftQuantity is.
using SoftFunction = std::function<Tensor(const Tensor&, const Tensor&, double)>;

/// The features of cells and columns have no gradient in their choices. So a ridge regression on those choices is
/// fitted to the predictions for the unguided samples, whose one-hot matrices are `nodes`.
SoftFunction linear_stand_in(const search::Archive& unguided, std::size_t quantity, const Tensor& nodes) {
  std::vector<double> predicted;
  for (const search::Candidate& candidate : unguided.candidates())
    predicted.push_back(candidate.estimates[quantity].value);
  const gp::Ridge ridge = gp::RidgeDesign(to_vector(nodes), predicted.size()).fit(predicted);
  return [weights = to_tensor(gp::as_values(ridge.weights)).to(nodes)](
             const Tensor& soft, const Tensor& /*numbers*/, double /*noise*/) { return soft.flatten(1).mv(weights); };
}

/// A differentiable stand-in for one quantity, which has mean 0 and deviation 1 on unguided samples.
class Surrogate {
 public:
  Surrogate(const search::Archive& unguided, std::size_t index, const StateLayout& layout, torch::Device device)
      : index_(index) {
    std::vector<space::Architecture> architectures;
    for (const search::Candidate& candidate : unguided.candidates()) architectures.push_back(candidate.architecture);
    const torch::NoGradGuard no_grad;
    const Tensor nodes = layout.parts((layout.state(layout.choices(architectures)) + 1) / 2).first.to(device);
    if (const search::Quantity& quantity = unguided.problem().quantities[index]; SoftQuantity::exists_for(quantity)) {
      quantity_ = SoftQuantity(quantity, device);
    } else {
      quantity_ = linear_stand_in(unguided, index, nodes);
    }
    const Tensor values =
        quantity_(nodes, GraphBatch::of(*unguided.problem().space, architectures).numbers.to(device), 0);
    mean_ = values.mean().item<double>();
    deviation_ = std::max(values.std(false).item<double>(), 1e-6);
    unguided_ = (values.cpu().to(torch::kFloat64) - mean_) / deviation_;
  }

  Tensor operator()(const Tensor& nodes, const Tensor& numbers, double noise) const {
    return (quantity_(nodes, numbers, noise) - mean_) / deviation_;
  }

  /// Where a limit lies on this scale: read from a line through the unguided samples that are nearest to it.
  double place(const search::Limit& limit, const search::Archive& unguided) const {
    std::vector<double> offsets;
    for (const search::Candidate& candidate : std::span(unguided.candidates()).first(unguided_.size(0))) {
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
  std::size_t index_;
  SoftFunction quantity_;
  double mean_ = 0;
  double deviation_ = 1;
  Tensor unguided_;
};

/// Pulls samples toward the goals, and holds each to the limits with a Lagrange multiplier of its own.
class Guidance {
 public:
  Guidance(const search::Problem& problem, const Generator& generator) : problem_(problem), layout_(generator.info()) {
    const auto& combinations = layout_.combinations();
    std::vector<float> allowed;
    std::vector<float> bar(layout_.width() - combinations.size());
    for (const space::Numbers& numbers : combinations) {
      const space::Numbers nearest = nearest_allowed(problem, numbers);
      allowed.insert(allowed.end(), nearest.begin(), nearest.end());
      bar.push_back(nearest == numbers ? 0 : -20);
    }
    allowed_ = to_tensor(allowed, {std::ssize(combinations), std::ssize(problem.grids)}).to(generator.device());
    bar_ = to_tensor(bar).to(generator.device());
  }

  /// Only keeps samples to the problem's numbers.
  Guide idle() const {
    return [this](const Tensor&, double) { return bar_; };
  }

  void calibrate(const search::Archive& unguided) {
    const auto surrogate = [&](std::size_t quantity) -> Surrogate& {
      return surrogates_.try_emplace(quantity, unguided, quantity, layout_, bar_.device()).first->second;
    };
    for (const search::Goal& goal : problem_.goals) surrogate(goal.quantity);
    for (const search::Limit& limit : problem_.limits)
      places_.push_back(surrogate(limit.quantity).place(limit, unguided));
  }

  /// The samples' pulls range up to `strongest`, since too strong a pull gives one architecture over and over. With
  /// several goals, each sample weighs them differently.
  Guide for_batch(int count, double strongest, Rng& rng) {
    std::vector<float> pulls;
    for (int sample = 0; sample < count; ++sample) {
      const double strength = strongest * std::pow(0.15, rng.uniform());
      // The gaps between uniform cuts are uniform over all ways to share the pull.
      std::vector<double> cuts{0, 1};
      while (cuts.size() <= problem_.goals.size()) cuts.push_back(rng.uniform());
      std::ranges::sort(cuts);
      for (std::size_t at = 1; at < cuts.size(); ++at)
        pulls.push_back(static_cast<float>(strength * (cuts[at] - cuts[at - 1])));
    }
    pulls_ = to_tensor(pulls, {count, -1}).to(bar_.device());
    multipliers_ = pulls_.new_zeros({std::ssize(places_), count});
    gradient_ = Tensor();
    return [this](const Tensor& estimate, double noise) { return steer(estimate, noise); };
  }

 private:
  Tensor steer(const Tensor& estimate, double noise) {
    const torch::AutoGradMode with_gradients(true);
    const Tensor state = estimate.detach().requires_grad_();
    const auto [nodes, chances] = layout_.parts((state + 1) / 2);
    const Tensor numbers = chances.matmul(allowed_) / chances.sum(1, true);
    std::map<std::size_t, Tensor> values;
    for (auto& [quantity, surrogate] : surrogates_) values[quantity] = surrogate(nodes, numbers, noise);

    Tensor total = state.sum() * 0;
    for (std::int64_t at = 0; at < problem_.goals.size(); ++at)
      total = total + (problem_.goals[at].sign() * (pulls_.select(1, at) * values[problem_.goals[at].quantity]).sum());
    for (std::int64_t at = 0; at < places_.size(); ++at) {
      const search::Limit& limit = problem_.limits[at];
      const Tensor excess = (values[limit.quantity] - places_[at]) * (limit.upper ? 1 : -1);
      multipliers_[at].add_(excess.detach().clamp(-3, 3) * (0.5 + (pulls_.sum(1) / 8))).clamp_(0, 50);
      total = total - (multipliers_[at].clone() * excess).sum();
    }
    // Averaging damps the swing between a gradient and the estimate that it causes.
    const Tensor gradient = torch::autograd::grad({total}, {state}).front().nan_to_num().clamp(-8, 8);
    gradient_ = gradient_.defined() ? torch::lerp(gradient_, gradient, 0.5) : gradient / 2;
    return gradient_ + bar_;
  }

  const search::Problem& problem_;
  StateLayout layout_;
  Tensor allowed_;  ///< For each of the model's combinations of numbers, the nearest that may be used.
  Tensor bar_;      ///< [width], far below 0 for the combinations that may not be used.
  std::map<std::size_t, Surrogate> surrogates_;
  std::vector<double> places_;  ///< Where each limit lies on its surrogate's scale.
  Tensor pulls_, multipliers_, gradient_;
};

}  // namespace

void sample_with_guidance(search::Archive& archive, Generator& generator, const search::DiffusionOptions& options,
                          std::size_t budget, std::uint64_t seed) {
  const search::Problem& problem = archive.problem();
  Guidance guidance(problem, generator);
  Rng rng(seed);
  Progress progress(archive.runner(), "sampling", budget);
  bool guided = false;
  for (std::size_t drawn = 0; drawn < budget;) {
    const auto count =
        static_cast<int>(std::min(drawn == 0 ? std::min(round_size, (budget + 1) / 2) : round_size, budget - drawn));
    std::vector<space::Architecture> valid;
    for (auto& sample : generator.sample(count, options.sampler, mix_seed(seed, drawn),
                                         guided ? guidance.for_batch(count, options.guidance, rng) : guidance.idle())) {
      if (!sample) continue;
      const auto allowed = problem.space->repair(
          {problem.subspace.repair(sample->choices, rng), nearest_allowed(problem, sample->numbers)}, rng);
      if (allowed && problem.admits(allowed->choices)) valid.push_back(*allowed);
    }
    archive.add(valid);
    if (!guided && options.guidance > 0 && archive.candidates().size() >= 2) {
      guidance.calibrate(archive);
      guided = true;
    }
    progress.update(drawn += count);
  }
}

}  // namespace archcast::neural
