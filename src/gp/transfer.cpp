#include "gp/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "gp/mixture.hpp"
#include "gp/outliers.hpp"

namespace archcast::gp {
namespace {

/// The prior of a variance, for standardised labels: the mean and deviation of its logarithm.
struct LogNormal {
  double mean, deviation;
};

// These were chosen on HELP's tuning hardware alone. In each draw, one leading source is expected to explain most.
constexpr LogNormal leading_source_prior{-0.5, 1};
constexpr LogNormal source_prior{-6, 3};
constexpr LogNormal structure_prior{-8, 2.5};
constexpr LogNormal kernel_prior{-8, 2.5};
constexpr LogNormal noise_prior{-6, 3};
constexpr double intercept_variance = 4;

constexpr std::size_t fewest_rows = 3;

Matrix rescale(const Matrix& values, TransferScale scale) {
  if (scale == TransferScale::linear) return values;
  if (scale == TransferScale::log) return values.array().max(1e-9).log();
  return -(accuracy_ceiling - values.array()).log();
}

TransferScale usual_scale(const data::LabelSpec& label) {
  return label.transform == data::Transform::log ? TransferScale::log : TransferScale::linear;
}

Warp warp_for(const data::LabelSpec& label, TransferScale scale, const std::vector<double>& labels) {
  if (scale != TransferScale::error)
    return Warp::fit(label, scale == TransferScale::log ? data::Transform::log : data::Transform::linear, labels);
  // Straight pieces follow the curve, from an accuracy of 0 to one of 100%.
  constexpr int knots = 64;
  const Eigen::ArrayXd scaled = rescale(as_vector(labels), scale).array();
  const Eigen::ArrayXd log_errors = Eigen::ArrayXd::LinSpaced(knots, std::log(accuracy_ceiling), 0);
  const double deviation = std::sqrt((scaled - scaled.mean()).square().mean());
  return Warp::through(label, as_values(accuracy_ceiling - log_errors.exp()),
                       as_values((-log_errors - scaled.mean()) / deviation));
}

/// The basis functions on one scale, and draws of their prior variances. Each source is a group, and so is each block
/// of structure features, the kernel, and the intercept.
struct TransferModel {
  TransferScale scale;
  Basis basis;
  Mixture::Priors priors;
  Eigen::Index kernel_group = 0;

  /// The first `anchors` are the inducing points.
  TransferModel(const TransferPrior& prior, TransferScale on_scale, const TransferInputs& anchors, Eigen::Index draws)
      : scale(on_scale) {
    const Eigen::Index sources = anchors.sources.cols();
    const Matrix reference = prior.reference.features(scale).cast<double>();
    basis.columns.resize(reference.cols());
    std::iota(basis.columns.begin(), basis.columns.end(), 0);
    basis.centre = reference.colwise().mean();
    const Eigen::ArrayXd deviations =
        (reference.rowwise() - basis.centre.transpose()).colwise().norm().transpose() / std::sqrt(reference.rows());
    basis.linear_scale = (deviations > 1e-6).select(deviations.inverse(), 0);

    for (; kernel_group < sources; ++kernel_group) priors.group_of.push_back(kernel_group);
    // Columns before the first block are not to be used.
    const std::int64_t unused = prior.structure_blocks.front().first;
    basis.linear_scale.segment(sources, unused).setZero();
    priors.group_of.insert(priors.group_of.end(), unused, kernel_group);
    for (const FeatureBlock& block : prior.structure_blocks) {
      basis.linear_scale.segment(sources + block.first, block.size) /= std::sqrt(block.size);
      priors.group_of.insert(priors.group_of.end(), block.size, kernel_group++);
    }

    basis.kernel_scale = basis.linear_scale.head(sources) * (0.5 / std::sqrt(sources));
    const Matrix points = basis.kernel_inputs(basis.select(anchors.features(scale)));
    basis.set_inducing(points.topRows(std::min(points.rows(), Mixture::most_rows)));
    basis.variance = 1;
    priors.group_of.insert(priors.group_of.end(), basis.points(), kernel_group);
    priors.group_of.push_back(kernel_group + 1);
    draw_priors(sources, draws, prior.seed);
  }

  void draw_priors(Eigen::Index sources, Eigen::Index draws, std::uint64_t seed) {
    Rng rng(seed);
    const auto draw_from = [&](LogNormal prior) {
      return std::min(2.0, std::exp(prior.mean + (prior.deviation * rng.normal())));
    };
    priors.variances.resize(kernel_group + 2, draws);
    priors.noises.resize(draws);
    for (Eigen::Index draw = 0; draw < draws; ++draw) {
      auto variances = priors.variances.col(draw);
      for (Eigen::Index group = 0; group < kernel_group; ++group)
        variances[group] = draw_from(group < sources ? source_prior : structure_prior);
      variances[draw % sources] += draw_from(leading_source_prior);
      variances[kernel_group] = draw_from(kernel_prior);
      variances[kernel_group + 1] = intercept_variance;
      priors.noises[draw] = std::clamp(draw_from(noise_prior), 1e-5, 1.0);
    }
  }

  Matrix functions(const TransferInputs& rows, int threads) const {
    return basis.expand(rows.features(scale), threads).functions;
  }

  /// The basis has a kernel of variance 1. The process gets the mixture's, which sets how fast its intervals widen.
  GaussianProcess process(const Mixture& mixture) const {
    Basis scaled = basis;
    scaled.variance = mixture.variance(kernel_group);
    Posterior posterior = mixture.posterior();
    posterior.mean.segment(basis.inputs(), basis.points()) /= std::sqrt(scaled.variance);
    posterior.factor.middleRows(basis.inputs(), basis.points()) /= std::sqrt(scaled.variance);
    return {std::move(scaled), posterior};
  }
};

/// The rows whose labels a slip of units or a failed run would explain.
Indices find_gross_errors(const data::LabelSpec& label, const Matrix& sources, const std::vector<double>& labels) {
  const TransferScale scale = usual_scale(label);
  std::vector<std::vector<double>> columns;
  for (Eigen::Index source = 0; source < sources.cols(); ++source)
    columns.push_back(as_values(rescale(sources.col(source), scale)));
  const double spread = quantile(labels, 0.75) - quantile(labels, 0.25);
  const double least_error = scale == TransferScale::log ? std::log(5) : (label.is_percent() ? 25 : 3 * spread);
  return gross_outliers(columns, as_values(rescale(as_vector(labels), scale)), least_error);
}

/// Fits on each scale that suits the label, and takes the one under which the labels are likeliest. Some chips add
/// latencies up, and others scale them.
TransferFit fit_on_best_scale(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                              const Runner& runner) {
  std::vector<TransferScale> scales{TransferScale::linear};
  if (prior.label.transform == data::Transform::log) {
    scales.push_back(TransferScale::log);
  } else if (prior.label.is_percent()) {
    scales.push_back(TransferScale::error);
  }
  const std::vector<double> weighing(labels.begin(), labels.begin() + std::min(std::ssize(labels), Mixture::most_rows));

  std::optional<TransferFit> best;
  double best_evidence = 0;
  for (const TransferScale scale : scales) {
    runner.throw_if_cancelled();
    const TransferModel model(prior, scale, rows, labels.size() > 30 ? 1500 : 4000);
    const Warp warp = warp_for(prior.label, scale, labels);
    const Vector targets = as_vector(warp.to_learned_scale(labels));
    const Mixture mixture(model.functions(rows, runner.threads), targets, model.priors, runner.threads);
    double evidence = mixture.log_evidence();
    for (const double label : weighing) evidence += warp.log_derivative(label);
    if (best && evidence <= best_evidence) continue;

    best_evidence = evidence;
    const IntervalQuantiles quantiles =
        calibrate_from_few(standardised_residuals(mixture.leave_one_out(), targets.head(std::ssize(weighing))));
    best = TransferFit{.model = {warp, quantiles, model.process(mixture)}, .scale = scale, .left_out_labels = weighing};
    best->left_out = best->model.to_label_units(mixture.leave_one_out());
  }
  return *best;
}

}  // namespace

FeatureMatrix TransferInputs::features(TransferScale scale) const {
  FeatureMatrix result(sources.rows(), sources.cols() + structure.cols());
  result.leftCols(sources.cols()) = rescale(sources, scale).cast<float>();
  result.rightCols(structure.cols()) = structure;
  return result;
}

TransferFit fit_transfer(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                         const Runner& runner) {
  if (labels.size() < fewest_rows)
    fail("too few rows: there are {} distinct ones, and adapting needs {}", labels.size(), fewest_rows);
  const Indices outliers = find_gross_errors(prior.label, rows.sources, labels);
  Indices kept;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (!std::ranges::binary_search(outliers, row)) kept.push_back(row);
  }
  if (kept.size() < fewest_rows)
    fail("too few rows: {:g} is far from the others, and leaves only {}", labels[outliers.front()], kept.size());

  // Only the first rows weigh the priors, so those must be a random choice.
  Rng(prior.seed).shuffle(kept);
  const TransferInputs kept_rows{rows.sources(kept, Eigen::placeholders::all),
                                 rows.structure(kept, Eigen::placeholders::all)};
  const Vector kept_labels = as_vector(labels)(kept);
  if (kept_labels.minCoeff() == kept_labels.maxCoeff())
    fail("every label is {:g}, so there is nothing to learn", kept_labels[0]);

  TransferFit fit = fit_on_best_scale(prior, kept_rows, as_values(kept_labels), runner);
  fit.outliers = outliers;
  const TransferScale scale = usual_scale(prior.label);
  for (Eigen::Index source = 0; source < rows.sources.cols(); ++source) {
    const double correlation =
        pearson(as_values(rescale(kept_rows.sources.col(source), scale)), as_values(rescale(kept_labels, scale)));
    if (!(correlation > fit.correlation)) continue;
    fit.correlation = correlation;
    fit.most_alike = source;
  }
  return fit;
}

Indices most_informative(const TransferPrior& prior, const TransferInputs& rows, std::size_t measured, int count,
                         const Runner& runner) {
  const TransferModel model(prior, usual_scale(prior.label), prior.reference, 4000);
  const Vector mean_variances = model.priors.variances.rowwise().mean();
  const Matrix x =
      model.functions(rows, runner.threads) * Vector(mean_variances(model.priors.group_of).cwiseSqrt()).asDiagonal();
  const double noise = model.priors.noises.mean();

  // With S the weights' covariance, measuring row j lowers the summed variance by x S M S x' / (x S x' + noise), where
  // M is the rows' second moment. Each pick changes x S and x S M by one outer product.
  Matrix x_s = x;
  Matrix x_s_m = product(x, column_products(x, runner.threads) / x.rows(), runner.threads);
  Eigen::ArrayXd available = Eigen::ArrayXd::Ones(x.rows());
  Indices picks;
  for (Eigen::Index step = 0; picks.size() < count; ++step) {
    runner.throw_if_cancelled();
    const Eigen::ArrayXd variances = x_s.cwiseProduct(x).rowwise().sum().array() + noise;
    Eigen::Index pick = step;
    if (step >= measured) {
      const Eigen::ArrayXd gains = x_s.cwiseProduct(x_s_m).rowwise().sum().array() / variances;
      ((1 + gains) * available).maxCoeff(&pick);
      picks.push_back(pick);
    }
    available[pick] = 0;
    const Vector along = x_s * Vector(x.row(pick)) / variances[pick];
    x_s_m.noalias() -= along * Vector(x_s_m.row(pick)).transpose();
    x_s.noalias() -= along * Vector(x_s.row(pick)).transpose();
  }
  return picks;
}

}  // namespace archcast::gp
