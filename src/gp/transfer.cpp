#include "gp/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gp/blending.hpp"
#include "gp/fitting.hpp"
#include "gp/outliers.hpp"
#include "gp/ridge.hpp"
#include "gp/warp_choice.hpp"

namespace archcast::gp {
namespace {

/// Some chips add latencies up, and others scale them. Tasks may agree in little more than their order.
std::vector<TransferScale> scales_to_try(const data::LabelSpec& label, std::size_t rows) {
  if (label.transform == data::Transform::log) return {TransferScale::linear, TransferScale::log};
  std::vector scales{TransferScale::linear};
  if (label.is_percent()) scales.push_back(TransferScale::error);
  constexpr std::size_t fewest_to_rank = 6;
  if (label.transform != data::Transform::linear && rows >= fewest_to_rank) scales.push_back(TransferScale::rank);
  return scales;
}

Warp warp_for(const data::LabelSpec& label, TransferScale scale, const std::vector<double>& labels) {
  if (scale == TransferScale::linear) return Warp::fit(label, data::Transform::linear, labels);
  if (scale == TransferScale::log) return Warp::fit(label, data::Transform::log, labels);
  if (scale == TransferScale::rank) return Warp::fit(label, data::Transform::rank, labels);
  // Straight pieces follow the curve, from an accuracy of 0 to one of 100%.
  constexpr int knots = 64;
  const Eigen::ArrayXd scaled = SourceScaling{scale}.apply(as_vector(labels)).array();
  const Eigen::ArrayXd log_errors = Eigen::ArrayXd::LinSpaced(knots, std::log(accuracy_ceiling), 0);
  const double deviation = std::sqrt(variance_of(scaled));
  return Warp::through(label, as_values(accuracy_ceiling - log_errors.exp()),
                       as_values((-log_errors - scaled.mean()) / deviation));
}

/// The slope of the standardised labels in the rescaled ones. 0 for ranks, which have no unit.
double slope_of_same_unit(const SourceScaling& scaling, const std::vector<double>& labels) {
  if (scaling.scale == TransferScale::rank) return 0;
  const Eigen::ArrayXd scaled = scaling.apply(as_vector(labels)).array();
  return 1 / std::sqrt(variance_of(scaled));
}

/// The rows whose labels a slip of units or a failed run would explain.
Indices find_gross_errors(const data::LabelSpec& label, const Matrix& sources, const std::vector<double>& labels) {
  const SourceScaling scaling = usual_scaling(label);
  std::vector<std::vector<double>> columns;
  for (Eigen::Index source = 0; source < sources.cols(); ++source)
    columns.push_back(as_values(scaling.apply(sources.col(source))));
  const double spread = quantile(labels, 0.75) - quantile(labels, 0.25);
  const double least_error = scaling.scale == TransferScale::log ? std::log(5) : (label.is_percent() ? 25 : 3 * spread);
  return gross_outliers(columns, as_values(scaling.apply(as_vector(labels))), least_error);
}

/// Averages over the prior's draws on each scale, and takes the scale under which the labels are likeliest.
TransferFit fit_to_few(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                       const Runner& runner) {
  struct Candidate {
    TransferDesign design;
    Warp warp;
    Mixture mixture;
    double evidence;
  };
  std::optional<Candidate> best;
  for (const TransferScale scale : scales_to_try(prior.label, labels.size())) {
    runner.throw_if_cancelled();
    const TransferDesign design(prior, SourceScaling::fit(scale, prior.reference.sources), rows);
    const Warp warp = warp_for(prior.label, scale, labels);
    Mixture mixture(design.functions(rows, runner.threads), as_vector(warp.to_learned_scale(labels)),
                    design.draw_priors(labels.size() > 30 ? 1500 : 4000, slope_of_same_unit(design.scaling(), labels),
                                       labels.size()),
                    runner.threads);
    double evidence = mixture.log_evidence();
    for (const double label : labels) evidence += warp.log_derivative(label);
    // The knots of ranks were fitted to these very labels.
    if (scale == TransferScale::rank) evidence -= static_cast<double>(warp.knots.size());
    if (!best || evidence > best->evidence) best.emplace(design, warp, std::move(mixture), evidence);
  }
  const Gaussian& left_out = best->mixture.leave_one_out();
  const IntervalQuantiles quantiles =
      calibrate_from_few(standardised_residuals(left_out, as_vector(best->warp.to_learned_scale(labels))));
  const LabelModel model{best->warp, quantiles, best->design.process(best->mixture)};
  return {.model = model, .scaling = best->design.scaling(), .left_out = model.to_label_units(left_out)};
}

/// So many rows settle the hyperparameters themselves. This is the process that they would get alone, with each source
/// as a further block of features.
TransferFit fit_to_many(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                        const TransferOptions& options, const Runner& runner) {
  const FeatureBlocks blocks = prior.blocks_with_sources();

  SourceScaling scaling = usual_scaling(prior.label);
  const Warp warp = choose_warp(prior.label, labels, [&](const Indices& some) {
    return Matrix(rows.select(some).features(scaling).cast<double>());
  });
  if (warp.transform() == data::Transform::rank)
    scaling = SourceScaling::fit(TransferScale::rank, prior.reference.sources);
  const Samples all{rows.features(scaling), as_vector(warp.to_learned_scale(labels))};
  const Eigen::Index learned = all.size() * 85 / 100;
  const Samples train{all.features.topRows(learned), all.targets.head(learned)};
  const Samples valid{all.features.bottomRows(all.size() - learned), all.targets.tail(all.size() - learned)};
  ProcessFit fit =
      fit_process(blocks, warp, train, valid, options.inducing_points, prior.seed, runner, LeaveOneOut::yes);
  if (options.try_trees) blend_in_trees(fit, blocks, train, valid, options.inducing_points, prior.seed, runner);
  return {.model = fit.model, .scaling = scaling, .left_out = fit.model.to_label_units(fit.left_out)};
}

}  // namespace

TransferFit fit_transfer(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                         const TransferOptions& options, const Runner& runner) {
  if (labels.size() < fewest_transfer_rows)
    fail("too few rows: there are {} distinct ones, and adapting needs {}", labels.size(), fewest_transfer_rows);
  Indices outliers = options.keep_outliers ? Indices() : find_gross_errors(prior.label, rows.sources, labels);
  if (labels.size() - outliers.size() < fewest_transfer_rows) {
    runner.warn("{} {:g} is far from the others, which are too few to show that it is wrong, so it is kept; check it",
                prior.label.name, labels[outliers.front()]);
    outliers.clear();
  }
  Indices kept;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (!std::ranges::binary_search(outliers, row)) kept.push_back(row);
  }

  // The last rows may be used to validate, so those must be a random choice.
  Rng(prior.seed).shuffle(kept);
  const TransferInputs kept_rows = rows.select(kept);
  const std::vector<double> kept_labels = as_values(as_vector(labels)(kept));
  if (std::ranges::min(kept_labels) == std::ranges::max(kept_labels))
    fail("every label is {:g}, so there is nothing to learn", kept_labels.front());

  TransferFit fit = kept.size() <= Mixture::most_rows ? fit_to_few(prior, kept_rows, kept_labels, runner)
                                                      : fit_to_many(prior, kept_rows, kept_labels, options, runner);
  fit.outliers = outliers;
  fit.left_out_labels = kept_labels;

  // A new resolution would hide how alike the contexts are, so its effect is taken out of the labels.
  const SourceScaling scaling = usual_scaling(prior.label);
  Vector compared = scaling.apply(as_vector(kept_labels));
  if (prior.new_resolution) {
    const Matrix resolution =
        kept_rows.structure.middleCols(prior.new_resolution->first, prior.new_resolution->size).cast<double>();
    const Ridge line = RidgeDesign(resolution).fit(as_values(compared));
    compared -= resolution * line.weights;
  }
  for (Eigen::Index source = 0; source < rows.sources.cols(); ++source) {
    const double correlation = pearson(as_values(scaling.apply(kept_rows.sources.col(source))), as_values(compared));
    if (!(correlation > fit.correlation)) continue;
    fit.correlation = correlation;
    fit.most_alike = source;
  }
  return fit;
}

Indices most_informative(const TransferPrior& prior, const TransferInputs& rows, std::size_t measured, int count,
                         const Runner& runner) {
  const TransferDesign design(prior, usual_scaling(prior.label), prior.reference);
  const Mixture::Priors priors = design.draw_priors(4000, 0, count);
  Vector variances = Vector(priors.variances.rowwise().mean())(priors.group_of);
  // It is not known which function will lead.
  for (std::size_t draw = 0; draw < priors.leads.size(); ++draw)
    variances[priors.leads[draw]] += priors.slopes[draw] * priors.slopes[draw] / priors.leads.size();
  const Matrix x = design.functions(rows, runner.threads) * variances.cwiseSqrt().asDiagonal();
  const double noise = priors.noises.mean();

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
