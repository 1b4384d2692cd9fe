#include "gp/surrogate.hpp"

#include <algorithm>
#include <cmath>

#include "gp/hyperparameters.hpp"
#include "gp/transfer.hpp"

namespace archcast::gp {
namespace {

/// Trials are chosen to be good, so the rest of the space is expected to lie so many of their deviations below them.
constexpr double lead_of_trials = 2;
/// It keeps a score finite where rounding would leave no variance.
constexpr double least_variance = 1e-10;

/// The weights [sources] under which the centred sources add up to their shared effect, of deviation 1.
Vector shared_weights(const TransferPrior& prior, const SourceScaling& scaling) {
  const Matrix reference = scaling.apply(prior.reference.sources);
  const Matrix centred = reference.rowwise() - reference.colwise().mean();
  const Vector weights = prior.source_weights().cwiseQuotient(centred.colwise().norm().transpose().cwiseMax(1e-12));
  return weights * std::sqrt(reference.rows()) / std::max(1e-12, (centred * weights).norm());
}

/// The deviation of the labels at these rows, in deviations over the whole space. Trials that follow the sources are
/// all good ones, and so differ less than random architectures do.
double expected_deviation(const TransferPrior& prior, const SourceScaling& scaling, const TransferInputs& rows) {
  constexpr double explained = 0.7;  // The share of a label's variance that the sources usually explain.
  const Eigen::ArrayXd shared = scaling.apply(rows.sources) * shared_weights(prior, scaling);
  return std::sqrt((explained * variance_of(shared)) + 1 - explained);
}

}  // namespace

Surrogate Surrogate::fit(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                         Role role, const Runner& runner) {
  data::LabelSpec label = prior.label;
  // A limit may lie at the very bound of its label, which a bounded warp would put out of reach.
  if (role == Role::limit && label.transform != data::Transform::log) label.least = -Warp::unbounded;
  if (role != Role::limit)
    label.direction = role == Role::maximised ? data::Direction::maximize : data::Direction::minimize;
  const SourceScaling scaling =
      role == Role::limit ? usual_scaling(label) : SourceScaling::fit(TransferScale::rank, prior.reference.sources);
  // Trials crowd around the best one, so the reference sets the columns' scaling. A trial says itself if it has failed.
  const FeatureMatrix reference = prior.reference.features(scaling);
  const LabelFitOptions options{
      .inducing_points = 512,
      .keep_failed = true,
      .calibrate = false,
      .reference = &reference,
      .prior_mean = role == Role::limit ? 0 : (role == Role::maximised ? -lead_of_trials : lead_of_trials),
      .seed = prior.seed};
  const auto [least, most] = std::ranges::minmax(labels);
  if (rows.sources.cols() == 0 || least == most || labels.size() > Mixture::most_rows)
    return {scaling,
            fit_label(prior.blocks_with_sources(), label, {rows.features(scaling), as_vector(labels)}, options, runner)
                .model};
  if (role == Role::limit) {
    TransferFit fit = fit_transfer(prior, rows, labels, options, runner);
    return {std::move(fit.scaling), std::move(fit.model)};
  }

  label.transform = data::Transform::rank;
  Warp warp = WarpFamily(label, labels).warp({});
  const double deviation = expected_deviation(prior, scaling, rows);
  for (double& knot : warp.knots) knot *= deviation;
  constexpr Eigen::Index draws = 500;
  const TransferDesign design(prior, scaling, rows);
  const Mixture mixture(design.functions(rows, runner.threads), as_vector(warp.to_learned_scale(labels)),
                        design.draw_priors(draws, 0, labels.size()), runner.threads);
  return {scaling, {.warp = warp, .process = design.process(mixture)}};
}

Surrogate Surrogate::from_sources(const TransferPrior& prior) {
  const SourceScaling scaling = SourceScaling::fit(TransferScale::rank, prior.reference.sources);
  const FeatureMatrix reference = prior.reference.features(scaling);
  const Hyperparameters hyperparameters(prior.blocks_with_sources(), reference, prior.seed);
  const Basis basis = hyperparameters.basis(reference, 1, false);
  const Vector shared = shared_weights(prior, scaling);
  Posterior weights{Vector::Zero(basis.size()), Matrix::Identity(basis.size(), basis.size()), hyperparameters.noise()};
  for (Eigen::Index input = 0; input < basis.inputs(); ++input) {
    if (basis.columns[input] < shared.size())
      weights.mean[input] = shared[basis.columns[input]] / basis.linear_scale[input];
  }
  // The level makes no architecture better than another, so its uncertainty is left out.
  weights.factor.bottomRows(1).setZero();
  return {scaling, {.process = {basis, weights}}};
}

void Surrogate::set_pending(const TransferInputs& pending) {
  pending_ = pending.features(scaling_);
  if (pending_.rows() == 0) return;
  Matrix covariance = model_.process.covariance(pending_, pending_);
  covariance.diagonal().array() += noise() + 1e-6;
  pending_root_ = inverse_cholesky_upper(covariance);
}

Distributions Surrogate::predict(const TransferInputs& rows, int threads) const {
  const FeatureMatrix features = rows.features(scaling_);
  Distributions believed = model_.distributions(features, threads);
  // Pending trials take the same share off the whole variance as they would off the process's.
  Eigen::ArrayXd left = Eigen::ArrayXd::Ones(features.rows());
  if (pending_.rows() > 0) {
    const Eigen::ArrayXd own = model_.process.predict(features, threads).deviation.array().square() - noise();
    const Matrix with_pending = product(model_.process.covariance(features, pending_, threads), pending_root_);
    left -= with_pending.rowwise().squaredNorm().array() / own.max(least_variance);
  }
  for (Eigen::Index row = 0; row < features.rows(); ++row) {
    double& deviation = believed[row].deviation;
    deviation = std::sqrt(std::max(left[row] * std::max(0.0, (deviation * deviation) - noise()), least_variance));
  }
  return believed;
}

}  // namespace archcast::gp
