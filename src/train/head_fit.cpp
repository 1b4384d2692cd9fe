#include "train/head_fit.hpp"

#include "core/signals.hpp"
#include "stats/metrics.hpp"

namespace archcast {
namespace {

/// The choices that validation rows make.
struct Settings {
  double trust = 0;
  double threshold = 2.5;  ///< Huber's, in robust deviations. A low one aims at the median, which suits skewed timings.
};

/// Bayesian linear regression on a basis, with a noise of its own for each row.
class WeightedSolver {
 public:
  WeightedSolver(const KernelFit& kernel, const Basis& basis, const HeadRows& rows)
      : learned_(kernel.learned()), noise_(kernel.noise()), targets_(rows.targets) {
    std::tie(functions_, left_out_) = basis.expand(rows.features);
    weigh(torch::ones_like(targets_));
  }

  Posterior solve(double trust) const {
    Tensor prior = torch::ones_like(moment_);
    prior.slice(0, learned_.first, learned_.second).fill_(std::sqrt(trust));
    const Tensor identity = torch::eye(prior.size(0), prior.options());
    const Tensor root = torch::linalg_cholesky((gram_ * prior * prior.unsqueeze(1)) + identity);
    const Tensor factor = prior.unsqueeze(1) * torch::linalg_solve_triangular(root, identity, false).t();
    return {factor.mv(factor.t().mv(moment_)), factor, noise_};
  }

  /// Raises the noise of rows that the others predict badly: in proportion beyond the threshold, and with the square
  /// beyond six deviations, so that a gross error ends with almost no pull.
  void discount_outliers(const Settings& settings, int rounds) {
    for (int round = 0; round < rounds; ++round) {
      throw_if_stopped();
      const Posterior posterior = solve(settings.trust);
      const Tensor leverage = (functions_.matmul(posterior.factor).square().sum(1) / variance_).clamp_max(1 - 1e-9);
      const Tensor residual = (targets_ - functions_.mv(posterior.mean)) / (1 - leverage);
      const Tensor size = residual.abs() / (left_out_ + noise_ + (variance_ * leverage / (1 - leverage))).sqrt();
      const Tensor robust = size / (1.4826 * size.median()).clamp(0.2, 1);
      weigh((robust / settings.threshold).clamp_min(1) * (size / 6).clamp_min(1).square());
    }
  }

 private:
  void weigh(const Tensor& inflation) {
    variance_ = (left_out_ + noise_) * inflation;
    const Tensor weighted = functions_ / variance_.unsqueeze(1);
    gram_ = weighted.t().matmul(functions_);
    moment_ = weighted.t().mv(targets_);
  }

  std::pair<std::int64_t, std::int64_t> learned_;
  double noise_;
  Tensor targets_, functions_, left_out_, variance_, gram_, moment_;
};

/// Whether `errors` are smaller than `best` by more than chance would give, row by row.
bool clearly_better(const Tensor& errors, const Tensor& best) {
  const Tensor gain = best - errors;
  return gain.size(0) >= 20 && gain.mean().item<double>() > gain.std().item<double>() / std::sqrt(gain.size(0));
}

std::pair<Settings, Spread> validate(const KernelFit& kernel, const Basis& basis, const HeadRows& train,
                                     const HeadRows& valid) {
  Settings settings;
  if (valid.size() == 0) return {settings, {}};
  const auto [functions, left_out] = basis.expand(valid.features);
  WeightedSolver regression(kernel, basis, train);
  regression.discount_outliers(settings, 2);
  Belief best = regression.solve(0).believe(functions, left_out);
  const auto consider = [&](const Settings& candidate) {
    const Belief belief = regression.solve(candidate.trust).believe(functions, left_out);
    if (!clearly_better((belief.mean - valid.targets).abs(), (best.mean - valid.targets).abs())) return;
    best = belief;
    settings = candidate;
  };
  for (const double trust : {1e-4, 1e-3, 1e-2, 1e-1}) consider({trust, settings.threshold});
  const Settings harder{settings.trust, 0.4};
  regression.discount_outliers(harder, 4);
  consider(harder);
  return {settings, calibrate(best, valid.targets)};
}

}  // namespace

Spread calibrate(const Belief& belief, const Tensor& targets) {
  const auto residuals = to_vector((targets - belief.mean) / belief.deviation);
  const auto count = static_cast<double>(residuals.size());
  if (count < 2) return {};
  const double tail = std::max(0.0, ((0.05 * (count + 1)) - 1) / (count - 1));
  const double weight = count < 19 ? count / (count + 60) : count / (count + 10);  // under 19 rows have no 5% point
  return {std::min(-0.1, std::lerp(-Spread::normal, quantile(residuals, tail), weight)),
          std::max(0.1, std::lerp(Spread::normal, quantile(residuals, 1 - tail), weight))};
}

FittedHead fit_bayesian_head(const FeatureBlocks& blocks, const Warp& warp, const HeadRows& train,
                             const HeadRows& valid, int inducing, std::uint64_t seed) {
  const torch::NoGradGuard no_grad;
  KernelFit kernel(blocks, train.features, seed);
  kernel.optimise(train, 60, 0.3);
  const auto [settings, spread] = validate(kernel, kernel.basis(train.features, inducing), train, valid);

  const HeadRows all{torch::cat({train.features, valid.features}), torch::cat({train.targets, valid.targets})};
  constexpr int few = 600;  // beyond this, the validation rows would hardly move the hyperparameters
  if (valid.size() > 0 && all.size() <= few) kernel.optimise(all, 30, 0.1);
  const Basis basis = kernel.basis(all.features, inducing);
  WeightedSolver regression(kernel, basis, all);
  regression.discount_outliers(settings, settings.threshold < 1 ? 5 : 2);
  return {std::make_shared<BayesianHead>(warp, spread, basis, regression.solve(settings.trust)), settings.trust};
}

FittedHead fit_plain_head(std::int64_t column, const Warp& warp, const HeadRows& train, const HeadRows& valid) {
  const Tensor x = train.features.select(1, column).to(torch::kFloat64);
  const Tensor centred = x - x.mean();
  const auto slope = (centred.dot(train.targets) / centred.dot(centred).clamp_min(1e-12)).item<double>();
  PlainHead::Line line{column, slope, (train.targets - (slope * x)).mean().item<double>(), 1};
  const HeadRows& judged = valid.size() > 1 ? valid : train;
  const Tensor mean = PlainHead(warp, {}, line).believe(judged.features).mean;
  line.deviation = std::max(1e-6, (judged.targets - mean).square().mean().sqrt().item<double>());
  return {std::make_shared<PlainHead>(warp, calibrate({mean, torch::full_like(mean, line.deviation)}, judged.targets),
                                      line),
          1};
}

}  // namespace archcast
