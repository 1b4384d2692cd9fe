#include "train/mixture.hpp"

namespace archcast {

Mixture::Mixture(const Tensor& functions, const Tensor& targets, Priors priors)
    : functions_(functions), targets_(targets), priors_(std::move(priors)) {
  const Tensor x = functions.slice(0, 0, most_rows);
  const Tensor y = targets.slice(0, 0, most_rows);
  const std::int64_t rows = y.size(0);
  const Tensor products = (x.t().unsqueeze(2) * x.t().unsqueeze(1)).flatten(1);
  const Tensor kernels =
      x.new_zeros({priors_.variances.size(1), rows * rows}).index_add_(0, priors_.group_of, products);
  const Tensor identity = torch::eye(rows, x.options());
  const Tensor roots = torch::linalg_cholesky(priors_.variances.matmul(kernels).view({-1, rows, rows}) +
                                              (priors_.noises.view({-1, 1, 1}) * identity));
  const Tensor precisions = torch::cholesky_inverse(roots);
  const Tensor alphas = precisions.matmul(y);
  evidence_ = (-0.5 * alphas.mv(y)) - roots.diagonal(0, 1, 2).log().sum(1);

  const Tensor variances = precisions.diagonal(0, 1, 2).reciprocal();
  const Tensor residuals = alphas * variances;
  const Tensor weights =
      (evidence_.unsqueeze(1) + (0.5 * ((residuals.square() / variances) + variances.log()))).softmax(0);
  const Tensor residual = (weights * residuals).sum(0);
  left_out_ = {y - residual, (weights * (variances + (residuals - residual).square())).sum(0).sqrt()};
}

Posterior Mixture::posterior() const {
  // Evenly spaced draws by weight stand for the whole mixture.
  constexpr int draws = 32;
  const Tensor marks = (torch::arange(draws, evidence_.options()) + 0.5) / draws;
  const auto [picks, places, counts] =
      torch::unique_consecutive(torch::searchsorted(evidence_.softmax(0).cumsum(0), marks), false, true);
  const Tensor gram = functions_.t().matmul(functions_);
  const Tensor moment = functions_.t().mv(targets_);
  const Tensor identity = torch::eye(gram.size(0), gram.options());
  Posterior all{torch::zeros_like(moment), torch::zeros_like(gram)};
  Tensor square = torch::zeros_like(gram);
  for (std::int64_t at = 0; at < picks.size(0); ++at) {
    const auto pick = picks[at].item<std::int64_t>();
    const double share = counts[at].item<double>() / draws;
    const auto noise = priors_.noises[pick].item<double>();
    const Tensor deviations = priors_.variances[pick].index_select(0, priors_.group_of).sqrt();
    const Tensor scales = deviations.outer(deviations);
    const Tensor covariance =
        scales * torch::cholesky_inverse(torch::linalg_cholesky((gram * scales / noise) + identity));
    const Tensor mean = covariance.mv(moment) / noise;
    all.mean += share * mean;
    all.noise += share * noise;
    square += share * (covariance + mean.outer(mean));
  }
  all.factor = torch::linalg_cholesky(square - all.mean.outer(all.mean) + (1e-11 * identity));
  return all;
}

}  // namespace archcast
