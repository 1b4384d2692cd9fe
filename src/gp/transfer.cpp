#include "gp/transfer.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

#include "gp/collapse.hpp"
#include "gp/ridge.hpp"
#include "gp/robust_regression.hpp"
#include "gp/warp_family.hpp"

namespace archcast::gp {
namespace {

/// Some chips add latencies up, and others scale them. Tasks may agree in little more than their order.
std::vector<TransferScale> scales_to_try(const data::LabelSpec& label, std::size_t rows) {
  if (label.transform == data::Transform::log) return {TransferScale::linear, TransferScale::log};
  std::vector scales{TransferScale::linear};
  if (label.is_accuracy() && label.most <= 100) scales.push_back(TransferScale::error);
  constexpr std::size_t fewest_to_rank = 6;
  if (label.transform != data::Transform::linear && rows >= fewest_to_rank) scales.push_back(TransferScale::rank);
  return scales;
}

/// The labels on the same scale as the sources.
Warp warp_for(data::LabelSpec label, TransferScale scale, const std::vector<double>& labels) {
  label.transform = scale == TransferScale::log ? data::Transform::log : data::Transform::linear;
  if (scale == TransferScale::rank) return WarpFamily::ranks(label, labels);
  if (scale != TransferScale::error) return Warp::standardising(label, labels);
  // Straight pieces follow the curve, from an accuracy of 0 to a perfect one.
  constexpr int knots = 64;
  const SourceScaling errors = SourceScaling::fit(scale, as_vector(labels));
  const Eigen::ArrayXd scaled = errors.apply(as_vector(labels)).array();
  const Eigen::ArrayXd log_errors =
      Eigen::ArrayXd::LinSpaced(knots, std::log(errors.ceiling), std::log(errors.ceiling / 101));
  return Warp::through(label, as_values((-log_errors - scaled.mean()) / std::sqrt(variance_of(scaled))),
                       as_values(errors.ceiling - log_errors.exp()));
}

/// The slope of the standardised labels in the rescaled ones. 0 for ranks, which have no unit.
double slope_of_same_unit(TransferScale scale, const std::vector<double>& labels) {
  if (scale == TransferScale::rank) return 0;
  return 1 / std::sqrt(variance_of(SourceScaling::fit(scale, as_vector(labels)).apply(as_vector(labels))));
}

/// The sum of the warp's log slopes at the labels. Ranks bend at every label, so theirs are taken over a few.
double log_jacobian(const Warp& warp, TransferScale scale, const std::vector<double>& labels) {
  const Vector values = as_vector(labels);
  const Vector targets = as_vector(warp.to_learned_scale(labels));
  if (scale == TransferScale::rank) return spacings(targets).cwiseQuotient(spacings(values)).array().log().sum();
  const double step = 1e-5 * (values.maxCoeff() - values.minCoeff());
  const Vector further = as_vector(warp.to_learned_scale(as_values(values.array() + step)));
  return ((further - targets) / step).array().log().sum();
}

struct ScaledFit {
  LabelFit fit;
  SourceScaling scaling;
};

/// Averages over the prior's draws on each scale, and takes the scale under which the labels are likeliest.
ScaledFit fit_on_likeliest_scale(const TransferPrior& prior, const data::LabelSpec& label, const TransferInputs& rows,
                                 const std::vector<double>& labels, const Runner& runner) {
  struct Candidate {
    TransferDesign design;
    Warp warp;
    Mixture mixture;
    double evidence;
  };
  std::optional<Candidate> best;
  for (const TransferScale scale : scales_to_try(label, labels.size())) {
    runner.throw_if_cancelled();
    const TransferDesign design(prior, SourceScaling::fit(scale, prior.reference.sources), rows);
    const Warp warp = warp_for(label, scale, labels);
    const Vector targets = as_vector(warp.to_learned_scale(labels));
    Mixture mixture(
        design.functions(rows, runner.threads), targets,
        design.draw_priors(labels.size() > 30 ? 1500 : 4000, slope_of_same_unit(scale, labels), labels.size()),
        runner.threads);
    const double evidence = mixture.log_evidence() + log_jacobian(warp, scale, labels);
    if (!best || evidence > best->evidence) best.emplace(design, warp, std::move(mixture), evidence);
  }
  const Gaussian& left_out = best->mixture.leave_one_out();
  const ErrorDistribution quantiles =
      calibrate(standardised_residuals(left_out, as_vector(best->warp.to_learned_scale(labels))));
  return {{.model = {best->warp, quantiles, best->design.process(best->mixture)}, .left_out = left_out},
          best->design.scaling()};
}

/// The same for any number of rows. Some of them weigh the draws, and the process is then conditioned on the others.
/// Its left-out predictions are from before that, so they understate it by more the more rows there are.
ScaledFit fit_and_condition(const TransferPrior& prior, const data::LabelSpec& label, const TransferInputs& rows,
                            const Vector& labels, const Runner& runner) {
  if (labels.size() <= Mixture::most_rows) return fit_on_likeliest_scale(prior, label, rows, as_values(labels), runner);
  Indices weighing = first_indices(labels.size());
  Rng(prior.seed).shuffle(weighing);
  // With the least and the largest label among them, the warp spans all.
  std::iter_swap(weighing.begin(), std::ranges::min_element(weighing, {}, [&](auto row) { return labels[row]; }));
  std::iter_swap(weighing.begin() + 1, std::ranges::max_element(weighing, {}, [&](auto row) { return labels[row]; }));
  const Indices others(weighing.begin() + Mixture::most_rows, weighing.end());
  weighing.resize(Mixture::most_rows);
  ScaledFit scaled = fit_on_likeliest_scale(prior, label, rows.select(weighing), as_values(labels(weighing)), runner);

  const Samples further{rows.select(others).features(scaled.scaling), labels(others)};
  const Gaussian predicted = scaled.fit.model.process.predict(further.features, runner.threads);
  Gaussian left_out{Vector(labels.size()), Vector(labels.size())};
  for (const auto field : {&Gaussian::mean, &Gaussian::deviation}) {
    (left_out.*field)(weighing) = scaled.fit.left_out.*field;
    (left_out.*field)(others) = predicted.*field;
  }
  scaled.fit.left_out = left_out;
  scaled.fit.model.quantiles =
      calibrate(standardised_residuals(left_out, as_vector(scaled.fit.model.warp.to_learned_scale(as_values(labels)))));
  scaled.fit.add(further, runner.threads);
  return scaled;
}

ScaledFit fit_by_averaging(const TransferPrior& prior, const data::LabelSpec& label, const TransferInputs& rows,
                           const std::vector<double>& labels, const LabelFitOptions& options, const Runner& runner) {
  // A collapsed regime reads only the structure, since the sources' scale is not yet known.
  FeatureBlocks structure = prior.blocks_with_sources();
  structure.erase(structure.begin(), structure.begin() + rows.sources.cols());
  SourceScaling scaling;
  LabelFit fit = fit_with_collapse(structure, label, {rows.features({}), as_vector(labels)}, options.keep_failed,
                                   options.seed, [&](const Indices& some) {
                                     ScaledFit own = fit_and_condition(prior, label, rows.select(some),
                                                                       as_vector(labels)(some), runner);
                                     scaling = own.scaling;
                                     return std::move(own.fit);
                                   });
  return {std::move(fit), scaling};
}

/// The model that the rows would get alone, with each source as a further block of features. It learns its warp, a
/// relevance for each column, and trees. The sources are on the scale on which one best follows the warped labels.
ScaledFit fit_at_mode(const TransferPrior& prior, const data::LabelSpec& label, const TransferInputs& rows,
                      const std::vector<double>& labels, const LabelFitOptions& options, const Runner& runner) {
  const FeatureBlocks blocks = prior.blocks_with_sources();
  SourceScaling scaling = usual_scaling(label);
  if (scaling.scale != TransferScale::log && label.transform != data::Transform::linear) {
    const std::vector<double> targets =
        fit_warp(blocks, label, {rows.features(scaling), as_vector(labels)}, options.seed, runner)
            .to_learned_scale(labels);
    const auto likeness = [&](const SourceScaling& candidate) {
      double highest = 0;
      const Matrix scaled = candidate.apply(rows.sources);
      for (const auto& source : scaled.colwise()) highest = std::max(highest, pearson(as_values(source), targets));
      return highest;
    };
    const SourceScaling ranks = SourceScaling::fit(TransferScale::rank, prior.reference.sources);
    if (likeness(ranks) > likeness(scaling)) scaling = ranks;
  }
  return {fit_label(blocks, label, {rows.features(scaling), as_vector(labels)}, options, runner), scaling};
}

/// Whether the rows settle the hyperparameters, so that the fit at their mode predicts unseen rows better than the
/// average does. Errors are compared in ranks, by a paired t-test at the 1% level. A usual 5% would too often throw the
/// known ranking away for the chance fit of a few rows.
bool mode_is_better(const LabelFit& mode, const LabelFit& averaged, const data::LabelSpec& label,
                    const std::vector<double>& labels) {
  const Warp ranks = WarpFamily::ranks(label, labels);
  std::vector<double> of_mode;
  std::vector<double> of_average;
  for (std::size_t at = 0; at < mode.validated_rows.size(); ++at) {
    const std::size_t row = mode.validated_rows[at];
    if (std::isnan(averaged.left_out.mean[row])) continue;
    const auto error_of = [&](double predicted) {
      return ranks.to_learned_scale(predicted) - ranks.to_learned_scale(labels[row]);
    };
    of_mode.push_back(error_of(mode.validated[at]));
    of_average.push_back(error_of(averaged.model.warp.to_label_units(averaged.left_out.mean[row])));
  }
  return of_mode.size() > 1 && clearly_smaller(as_vector(of_mode), as_vector(of_average),
                                               quantile(boost::math::students_t(of_mode.size() - 1.0), 0.99));
}

}  // namespace

TransferFit fit_transfer(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                         const LabelFitOptions& options, const Runner& runner) {
  if (labels.size() < fewest_transfer_rows)
    fail("too few rows: there are {} distinct ones, and adapting needs {}", labels.size(), fewest_transfer_rows);
  if (std::ranges::min(labels) == std::ranges::max(labels))
    fail("every label is {:g}, so there is nothing to learn", labels.front());

  const data::LabelSpec label = prior.label.bounded_for(labels);
  ScaledFit scaled = fit_by_averaging(prior, label, rows, labels, options, runner);
  // Only the folds that calibrate the other fit can show that it is better.
  if (options.calibrate) {
    ScaledFit at_mode = fit_at_mode(prior, label, rows, labels, options, runner);
    if (mode_is_better(at_mode.fit, scaled.fit, label, labels)) scaled = std::move(at_mode);
  }
  const LabelModel& model = scaled.fit.model;
  TransferFit fit{.model = model, .scaling = scaled.scaling};
  Indices learned = first_indices(labels.size());
  std::erase_if(learned, [&](std::size_t row) { return std::isnan(scaled.fit.left_out.mean[row]); });
  fit.left_out_labels = as_values(as_vector(labels)(learned));
  fit.left_out = estimates_of(
      model.distributions(Gaussian{scaled.fit.left_out.mean(learned), scaled.fit.left_out.deviation(learned)}));

  // A new resolution would hide how alike the contexts are, so its effect is taken out of the labels.
  const SourceScaling scaling = usual_scaling(prior.label);
  const TransferInputs kept_rows = rows.select(learned);
  Vector compared = scaling.apply(as_vector(fit.left_out_labels));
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
