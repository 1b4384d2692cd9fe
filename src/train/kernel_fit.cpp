#include "train/kernel_fit.hpp"

#include <ATen/CPUGeneratorImpl.h>

#include "core/signals.hpp"

namespace archcast {
namespace {

using Kind = FeatureBlock::Kind;

constexpr std::int64_t subset_size = 768;
constexpr double block_prior = 2;  // the deviations of log hyperparameters
constexpr double noise_prior = 3;

/// Rows that each lie farthest from those chosen before, among a sample. Repeats of a chosen row are never added.
Tensor spread_out(const Tensor& x, int most) {
  const Tensor norms = x.square().sum(1);
  const Tensor distances = (norms.unsqueeze(1) + norms - (2 * x.matmul(x.t()))).cpu();
  std::vector<std::int64_t> chosen{0};
  for (Tensor nearest = distances[0]; chosen.size() < most; nearest = nearest.minimum(distances[chosen.back()])) {
    if (nearest.max().item<double>() < 1e-9) break;
    chosen.push_back(nearest.argmax().item<std::int64_t>());
  }
  return x.index_select(0, to_tensor(chosen).to(x.device()));
}

}  // namespace

KernelFit::KernelFit(const FeatureBlocks& blocks, const Tensor& train, std::uint64_t seed) : seed_(seed) {
  const auto variances = to_vector(train.to(torch::kFloat64).var(0, false));
  std::vector<std::int64_t> columns;
  std::vector<std::int64_t> block_of;
  std::vector<double> scale;
  std::vector<double> share;
  FeatureBlocks ordered = blocks;
  std::ranges::stable_sort(ordered, {}, &FeatureBlock::kind);
  const auto learned_blocks = std::ranges::count(blocks, Kind::learned, &FeatureBlock::kind);
  for (const FeatureBlock& block : ordered) {
    const auto first = variances.begin() + block.first;
    const double shared = std::accumulate(first, first + block.size, 0.0) / block.size;
    const std::size_t before = columns.size();
    for (std::int64_t column = block.first; column < block.first + block.size; ++column) {
      const double variance =
          block.kind == Kind::binary ? 0.25 : (block.kind == Kind::numeric ? variances[column] : shared);
      if (variance < 1e-11) continue;
      columns.push_back(column);
      scale.push_back(1 / std::sqrt(variance));
    }
    if (columns.size() == before) continue;
    share.resize(columns.size(), 1.0 / (columns.size() - before) / (block.kind == Kind::learned ? learned_blocks : 1));
    if (block.kind <= Kind::numeric) smooth_ = std::ssize(columns);
    if (block.kind != Kind::learned) block_of.resize(columns.size(), blocks_++);
  }
  fitted_ = std::ssize(block_of);
  const auto upload = [&](const auto& values) { return to_tensor(values).to(train.device()); };
  columns_ = upload(columns);
  centre_ = train.index_select(1, columns_).to(torch::kFloat64).mean(0);
  scale_ = upload(scale);
  block_of_ = upload(block_of);
  share_ = upload(share);
  theta_ = torch::zeros({(2 * blocks_) + (2 * smooth_) + 2}, centre_.options()).requires_grad_();
}

KernelFit::Scales KernelFit::scales() const {
  const auto parts = theta_.split_with_sizes({blocks_, smooth_, blocks_, smooth_, 1, 1});
  const auto per_column = [&](const Tensor& of_block, const Tensor& own) {
    const Tensor logarithm =
        (block_prior * of_block.index_select(0, block_of_)) + torch::constant_pad_nd(own, {0, fitted_ - smooth_});
    return (logarithm.exp() * share_.slice(0, 0, fitted_) * (0.3 / blocks_)).sqrt();
  };
  return {per_column(parts[0], parts[1]), per_column(parts[2], parts[3]).slice(0, 0, smooth_),
          0.3 * (block_prior * parts[4]).exp(), (0.02 * (noise_prior * parts[5]).exp()) + 1e-6};
}

double KernelFit::noise() const { return scales().noise.item<double>(); }

Tensor KernelFit::standardised(const Tensor& features) const {
  return (features.index_select(1, columns_).to(torch::kFloat64) - centre_) * scale_;
}

void KernelFit::optimise(const HeadRows& rows, int steps, double rate) {
  const torch::AutoGradMode with_grad(true);
  const std::int64_t subsets = (rows.size() + subset_size - 1) / subset_size;
  const Tensor order = torch::randperm(rows.size(), at::detail::createCPUGenerator(seed_)).to(theta_.device());
  Tensor excess = torch::zeros_like(rows.targets);  // the noise that an outlier has beyond the common one
  Tensor mean = torch::zeros_like(theta_);
  Tensor square = torch::zeros_like(theta_);
  // Adam's steps are of one size in the log hyperparameters, whatever their priors.
  const Tensor pace = torch::ones_like(theta_);
  for (const std::int64_t first : {std::int64_t{0}, blocks_ + smooth_}) pace.narrow(0, first, blocks_) /= block_prior;
  pace.slice(0, -2) /= to_tensor(std::vector{block_prior, noise_prior}).to(pace.device());

  // The steps before 0 only find outliers. Their gradients would stay in Adam's averages for the whole fit.
  for (auto step = -2 * std::min<std::int64_t>(subsets, 4); step < steps; ++step) {
    throw_if_stopped();
    const Tensor subset = order.slice(0, (step + (8 * subsets)) % subsets, std::nullopt, subsets);
    const Tensor x = standardised(rows.features.index_select(0, subset)).slice(1, 0, fitted_);
    const Tensor y = rows.targets.index_select(0, subset);
    const Tensor own = excess.index_select(0, subset);
    const Scales now = scales();
    const Tensor linear = x * now.linear;
    const Tensor smooth = x.slice(1, 0, smooth_) * now.kernel;
    const Tensor covariance =
        torch::addmm((now.variance * matern(smooth, smooth)) + torch::diag(own + now.noise) + 1, linear, linear.t());

    const Tensor precision = torch::cholesky_inverse(torch::linalg_cholesky(covariance.detach()));
    const Tensor alpha = precision.mv(y);
    // A row over four deviations from its leave-one-out prediction gets the noise that brings it back to four.
    const Tensor variance = precision.diagonal().reciprocal();
    excess.index_copy_(0, subset, (((alpha * variance).square() / 16) - (variance - own)).clamp_min(0));
    if (step < 0) continue;

    // The likelihood's gradient in the covariance has a closed form, which spares autograd the factorisation.
    const Tensor slope = torch::addr(precision, alpha, alpha, 0.5, -0.5) * std::min<std::int64_t>(subsets, 3);
    const Tensor gradient = torch::autograd::grad({covariance}, {theta_}, {slope}).front() + theta_.detach();

    const torch::NoGradGuard no_grad;
    mean = mean.lerp(gradient, 0.2);
    square = square.lerp(gradient.square(), 0.05);
    const double size = rate * std::min(1.0, 2 - (2.0 * step / steps)) * std::sqrt(1 - std::pow(0.95, step + 1)) /
                        (1 - std::pow(0.8, step + 1));
    theta_ -= size * pace * mean / (square.sqrt() + 1e-8);
  }
}

Basis KernelFit::basis(const Tensor& features, int points) const {
  const torch::NoGradGuard no_grad;
  const Scales now = scales();
  const Tensor order = torch::randperm(features.size(0), at::detail::createCPUGenerator(seed_)).slice(0, 0, 2 * points);
  const Tensor candidates = standardised(features.index_select(0, order.to(features.device()))).slice(1, 0, smooth_);
  Basis result{columns_, centre_, torch::cat({now.linear, share_.slice(0, fitted_).sqrt()}) * scale_,
               now.kernel * scale_.slice(0, 0, smooth_)};
  result.set_inducing(spread_out(candidates * now.kernel, points));
  result.variance = now.variance.item<double>();
  return result;
}

}  // namespace archcast
