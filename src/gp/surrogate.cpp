#include "gp/surrogate.hpp"

#include <algorithm>
#include <cmath>

#include "gp/hyperparameters.hpp"
#include "gp/transfer.hpp"

namespace archcast::gp {
namespace {

/// Tukey's lambda distribution, which is within 0.01 of the normal one from 0.5% to 99.5%.
double normal_quantile(double share) { return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14)); }

/// Maps each label to where its rank would lie in a normal distribution of this centre and deviation.
Warp normal_scores(std::vector<double> labels, double centre, double deviation) {
  std::ranges::sort(labels);
  if (labels.front() == labels.back()) return Warp::fit({}, data::Transform::linear, labels);
  std::vector<double> distinct;
  std::vector<double> scores;
  for (auto first = labels.begin(); first != labels.end();) {
    const auto end = std::upper_bound(first, labels.end(), *first);
    distinct.push_back(*first);
    const double share = (static_cast<double>(first - labels.begin()) + ((end - first) / 2.0)) / labels.size();
    scores.push_back(centre + (deviation * normal_quantile(share)));
    first = end;
  }
  return Warp::through({}, distinct, scores);
}

GaussianProcess fit_by_evidence(const TransferPrior& prior, const SourceScaling& scaling, const Samples& samples,
                                const Runner& runner) {
  constexpr int inducing_points = 512;
  // Trials crowd around the best one, so the reference sets the columns' scaling.
  Hyperparameters hyperparameters(prior.blocks_with_sources(), prior.reference.features(scaling), prior.seed);

  hyperparameters.optimise(samples, /*steps=*/40, /*rate=*/0.3, runner);
  const Basis basis = hyperparameters.basis(samples.features, inducing_points, false);
  const Posterior weights{Vector::Zero(basis.size()), Matrix::Identity(basis.size(), basis.size()),
                          hyperparameters.noise()};
  return GaussianProcess(basis, weights).conditioned(samples, {}, runner.threads);
}

/// The weights [sources] under which the centred sources add up to their shared effect, of deviation 1.
Vector shared_weights(const Matrix& reference) {
  const Matrix centred = reference.rowwise() - reference.colwise().mean();
  const Vector even = centred.colwise().norm().array().max(1e-12).inverse();
  return even * std::sqrt(reference.rows()) / std::max(1e-12, (centred * even).norm());
}

/// The deviation of the labels at these rows, in deviations over the whole space. Trials that follow the sources are
/// all good ones, and so differ less than random architectures do.
double expected_deviation(const Matrix& reference, const Matrix& rows) {
  constexpr double explained = 0.7;  // The share of a label's variance that the sources usually explain.
  const Eigen::ArrayXd shared = rows * shared_weights(reference);
  return std::sqrt((explained * variance_of(shared)) + 1 - explained);
}

}  // namespace

Surrogate Surrogate::fit(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                         Role role, const Runner& runner) {
  const auto [least, most] = std::ranges::minmax(labels);
  const bool transfers = rows.sources.cols() > 0 && least < most && labels.size() <= Mixture::most_rows;
  if (role == Role::limit && transfers) {
    TransferFit fit = fit_transfer(prior, rows, labels, {.keep_outliers = true}, runner);
    return {std::move(fit.model.warp), std::move(fit.scaling), std::move(fit.model.process)};
  }
  if (role == Role::limit) {
    const bool logarithmic = least > 0 && !prior.label.is_percent();
    const SourceScaling scaling = usual_scaling(prior.label);
    const Warp warp = Warp::fit({}, logarithmic ? data::Transform::log : data::Transform::linear, labels);
    const Samples samples{rows.features(scaling), as_vector(warp.to_learned_scale(labels))};
    return {warp, scaling, fit_by_evidence(prior, scaling, samples, runner)};
  }

  const SourceScaling scaling = SourceScaling::fit(TransferScale::rank, prior.reference.sources);
  // A process expects 0 where it has seen nothing. Trials are better than most of the space, so they lie above that.
  constexpr double lead_of_trials = 2;
  const double centre = role == Role::maximised ? lead_of_trials : -lead_of_trials;
  const Warp warp =
      transfers ? normal_scores(labels, 0,
                                expected_deviation(scaling.apply(prior.reference.sources), scaling.apply(rows.sources)))
                : normal_scores(labels, centre, 1);
  const Vector targets = as_vector(warp.to_learned_scale(labels));
  if (!transfers) return {warp, scaling, fit_by_evidence(prior, scaling, {rows.features(scaling), targets}, runner)};

  constexpr Eigen::Index draws = 500;
  const TransferDesign design(prior, scaling, rows);
  const Mixture mixture(design.functions(rows, runner.threads), targets, design.draw_priors(draws, 0, labels.size()),
                        runner.threads);
  return {warp, scaling, design.process(mixture)};
}

Surrogate Surrogate::from_sources(const TransferPrior& prior) {
  const SourceScaling scaling = SourceScaling::fit(TransferScale::rank, prior.reference.sources);
  const FeatureMatrix reference = prior.reference.features(scaling);
  const Hyperparameters hyperparameters(prior.blocks_with_sources(), reference, prior.seed);
  const Basis basis = hyperparameters.basis(reference, 1, false);
  const Vector shared = shared_weights(scaling.apply(prior.reference.sources));
  Posterior weights{Vector::Zero(basis.size()), Matrix::Identity(basis.size(), basis.size()), hyperparameters.noise()};
  for (Eigen::Index input = 0; input < basis.inputs(); ++input) {
    if (basis.columns[input] < shared.size())
      weights.mean[input] = shared[basis.columns[input]] / basis.linear_scale[input];
  }
  // The level makes no architecture better than another, so its uncertainty is left out.
  weights.factor.bottomRows(1).setZero();
  return {{}, scaling, {basis, weights}};
}

void Surrogate::set_pending(const TransferInputs& pending) {
  pending_ = pending.features(scaling_);
  if (pending_.rows() == 0) return;
  Matrix covariance = process_.covariance(pending_, pending_);
  covariance.diagonal().array() += noise() + 1e-6;
  pending_root_ = inverse_root(covariance);
}

Gaussian Surrogate::predict(const TransferInputs& rows, int threads) const {
  const FeatureMatrix features = rows.features(scaling_);
  Gaussian result = process_.predict(features, threads);
  Eigen::ArrayXd variance = result.deviation.array().square() - noise();
  if (pending_.rows() > 0)
    variance -=
        product(process_.covariance(features, pending_, threads), pending_root_).rowwise().squaredNorm().array();
  result.deviation = variance.max(1e-10).sqrt();
  return result;
}

double Surrogate::to_own_scale(double label) const {
  return warp_.to_learned_scale(warp_.logarithm ? std::max(label, 1e-300) : label);
}

}  // namespace archcast::gp
