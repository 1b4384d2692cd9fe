#include "eval/effects.hpp"

#include <algorithm>
#include <cmath>

#include "eval/trait_design.hpp"
#include "gp/process.hpp"
#include "model/seen_space.hpp"

namespace archcast::eval {
namespace {

constexpr std::size_t usual_samples = 2000;
/// A space with very many choices gets more samples, so that there are so many for each column of the regression.
constexpr std::size_t samples_per_column = 4;

/// One output for one task.
struct ExplainedOutput {
  const model::Predictor& predictor;
  const model::Output& output;
  const model::TaskCode& task;
  const Runner& runner;

  /// Calls `use` with the architectures as a batch.
  template <typename Use>
  auto with_batch(const std::vector<space::Architecture>& architectures, const Use& use) const {
    runner.throw_if_cancelled();
    const std::vector<const model::TaskCode*> tasks(output.any_task ? architectures.size() : 0, &task);
    model::Batch batch(predictor.features, architectures, tasks, runner);
    return use(batch);
  }

  data::Estimates predict(const std::vector<space::Architecture>& architectures) const {
    return with_batch(architectures, [&](model::Batch& batch) { return output.predict(batch); });
  }

  /// The space's traits, and then the known features.
  std::vector<space::Trait> traits_of(const space::Architecture& architecture) const {
    std::vector<space::Trait> traits = predictor.space->traits(architecture);
    for (const std::string& name : predictor.features.structure->known_names())
      traits.push_back({name, architecture.known->at(name)});
    return traits;
  }
};

/// Random architectures with their predictions.
struct PredictedSamples {
  std::vector<space::Architecture> architectures;
  gp::Distributions distributions;
  std::vector<std::vector<space::Trait>> traits;
  bool mostly_outside = false;  ///< Otherwise those that lie outside have been left out.

  PredictedSamples(const ExplainedOutput& explained, std::size_t count, std::uint64_t seed) {
    const auto drawn = model::build_within_budget(
        explained.predictor, model::sample_seen_by(explained.predictor, explained.output, count, seed),
        explained.runner);
    const data::Estimates predicted = explained.predict(drawn);
    const gp::Distributions of_drawn =
        explained.with_batch(drawn, [&](model::Batch& batch) { return explained.output.distributions(batch); });
    mostly_outside = 4 * std::ranges::count(predicted, false, &data::Estimate::outside) < drawn.size();
    for (std::size_t at = 0; at < drawn.size(); ++at) {
      if (predicted[at].outside && !mostly_outside) continue;
      architectures.push_back(drawn[at]);
      distributions.push_back(of_drawn[at]);
      traits.push_back(explained.traits_of(drawn[at]));
    }
  }
};

/// Each sample's median, and the deviation that its 90% interval stands for, as the effects are fitted to them.
///
/// Unless the label has a bound there, they are winsorised: their poor side reaches only as far beyond their quartile
/// as the good side does. So runs that diverge count as very poor, and not as a thousand times poorer.
gp::Gaussian winsorised(const gp::Distributions& distributions, bool logarithmic,
                        std::optional<data::Direction> direction) {
  Eigen::ArrayX3d poorness(distributions.size(), 3);
  for (Eigen::Index row = 0; row < poorness.rows(); ++row) {
    const data::Estimate estimate = distributions[row].estimate();
    poorness.row(row) << estimate.value, estimate.low, estimate.high;
  }
  if (logarithmic) poorness = poorness.log();
  // With no direction, the side with the longer tail counts as the poor one.
  const bool tails_upward = poorness.col(0).mean() > quantile(gp::as_values(poorness.col(0)), 0.5);
  const double sign =
      -data::sign_of(direction.value_or(tails_upward ? data::Direction::minimize : data::Direction::maximize));
  poorness *= sign;
  const double best = poorness.col(0).minCoeff();
  const double quartile = quantile(gp::as_values(poorness.col(0)), 0.75);
  const gp::Warp& warp = *distributions.front().warp;
  const bool is_bounded = !logarithmic && std::abs(sign > 0 ? warp.most : warp.least) < gp::Warp::unbounded;
  if (quartile > best && !is_bounded) {
    // An interval keeps its width up to that same reach, so that a clipped median is no more certain than it was.
    const double reach = quartile - best;
    poorness.rightCols(2) = (poorness.rightCols(2).colwise() - poorness.col(0)).min(2 * reach).max(-2 * reach);
    poorness.col(0) = poorness.col(0).min(quartile + reach);
  }
  return {sign * poorness.col(0), (poorness.col(2) - poorness.col(1)).abs() / (2 * gp::ErrorDistribution::normal)};
}

/// The least-squares sum of effects. With the design X and the predictions y, its weights are A y, where
/// A = (X'X)⁻¹ X'. So an error of y with the covariance C gives them the covariance A C A'.
class AdditiveFit {
 public:
  AdditiveFit(const ExplainedOutput& explained, const PredictedSamples& samples, const TraitDesign& design,
              bool logarithmic, std::optional<data::Direction> direction)
      : logarithmic_(logarithmic), samples_(std::ssize(samples.distributions)), labels_(explained.output.rows) {
    gp::Matrix x(samples_, design.columns());
    for (Eigen::Index row = 0; row < samples_; ++row) x.row(row) = design.row_of(samples.traits[row]);
    const gp::Gaussian predicted = winsorised(samples.distributions, logarithmic, direction);
    const gp::Vector& deviations = predicted.deviation;
    gp::Vector y = predicted.mean;
    mean_ = y.mean();
    y.array() -= mean_;
    error_variance_ = deviations.squaredNorm() / samples_;

    // A variable's columns add up to 0, so X'X needs a small ridge.
    const int threads = explained.runner.threads;
    gp::Matrix normal = gp::column_products(x, threads);
    normal.diagonal().array() += 1e-6 * samples_;
    const gp::Matrix solver =
        gp::product(gp::gram(gp::inverse_cholesky_upper(normal, threads), threads, true), x.transpose(), threads);
    weights_ = solver * y;
    unit_covariance_ = gp::gram(solver, threads);
    leftover_variance_ = gp::variance_of(y - (x * weights_));
    const double variance = gp::variance_of(y);
    additive_share_ = variance > 1e-20 * mean_ * mean_ ? std::max(0.0, 1 - (leftover_variance_ / variance)) : 0;
    compute_variance_shares(x, design);

    if (samples_ > usual_samples) return;  // The covariance of more would take too much memory.
    const gp::Matrix covariance = explained.with_batch(samples.architectures, [&](model::Batch& batch) {
      return explained.output.regressor->scaled_posterior_covariance(batch);
    });
    if (covariance.size() == 0) return;
    const gp::Matrix weighted = solver * deviations.asDiagonal();
    model_covariance_ = gp::product(gp::product(weighted, covariance, threads), weighted.transpose(), threads);
  }

  double typical() const { return logarithmic_ ? std::exp(mean_) : mean_; }
  double additive_share() const { return additive_share_; }
  double share_of(std::size_t variable) const { return shares_[variable]; }
  bool has_rough_intervals() const { return model_covariance_.size() == 0; }

  /// The effect of the variable with this index, for the values of its own columns.
  Effect effect_of(const TraitDesign& design, std::size_t index, const gp::Vector& columns) const {
    const TraitDesign::Variable& variable = design.variables()[index];
    const Eigen::Index first = variable.first_column;
    const auto variance_by = [&](const gp::Matrix& covariance) {
      return columns.dot(covariance.block(first, first, columns.size(), columns.size()) * columns);
    };
    const double unit_variance = variance_by(unit_covariance_);
    const double of_model =
        std::max(least_share_of_error(index, variable.levels()) * error_variance_ * samples_ * unit_variance,
                 has_rough_intervals() ? 0 : variance_by(model_covariance_));
    // Which architectures were drawn moves the sum's weights, and also the average that each effect is measured from.
    const double of_sampling = (leftover_variance_ * unit_variance) + (term_variances_[index] / samples_);

    const double value = weights_.segment(first, columns.size()).dot(columns);
    const double half_width = gp::ErrorDistribution::normal * std::sqrt(of_model + of_sampling);
    return {.value = as_change(value), .low = as_change(value - half_width), .high = as_change(value + half_width)};
  }

  /// What the sum leaves of a prediction, for that architecture's row of the design.
  double interactions(double prediction, const gp::Vector& row) const {
    return as_change(scaled(prediction) - mean_ - weights_.dot(row));
  }

 private:
  double scaled(double label) const { return logarithmic_ ? std::log(label) : label; }
  double as_change(double difference) const { return logarithmic_ ? 100 * std::expm1(difference) : difference; }

  /// The share of the model's error variance that each degree of freedom of a variable is given at least. It is 1 / n
  /// for n labels, as in a plain regression on those. If the model's own covariance is not known, the whole error is
  /// divided among the variables: half evenly, and half by their shares.
  double least_share_of_error(std::size_t variable, Eigen::Index levels) const {
    const double as_in_regression = labels_ == 0 ? 0 : 1.0 / labels_;
    if (!has_rough_intervals()) return as_in_regression;
    const double of_variable = ((1.0 / shares_.size()) + shares_[variable]) / 2;
    return std::max(as_in_regression, of_variable / (levels - 1.0));
  }

  /// Divides the additive share among the variables, by the variance of each one's term.
  void compute_variance_shares(const gp::Matrix& x, const TraitDesign& design) {
    double total = 0;
    for (const TraitDesign::Variable& variable : design.variables())
      total +=
          term_variances_.emplace_back(gp::variance_of(x.middleCols(variable.first_column, variable.levels()) *
                                                       weights_.segment(variable.first_column, variable.levels())));
    for (const double variance : term_variances_) shares_.push_back(total > 0 ? additive_share_ * variance / total : 0);
  }

  bool logarithmic_;
  Eigen::Index samples_;
  std::size_t labels_;  ///< How many the output learned from.
  double mean_ = 0;
  double error_variance_ = 0;     ///< The mean of the model's predicted variances.
  double leftover_variance_ = 0;  ///< Of the predictions around the sum.
  double additive_share_ = 0;
  std::vector<double> term_variances_;  ///< Of each variable's term in the sum.
  std::vector<double> shares_;
  gp::Vector weights_;
  gp::Matrix unit_covariance_;   ///< A A'
  gp::Matrix model_covariance_;  ///< A C A'. Empty if the model does not know C.
};

/// Such as "0.01", or "3, 3, 7" for a stage's kernels. Blank if it does not apply.
std::string spell_trait(const space::Trait& trait) {
  if (trait.number) return format_number(*trait.number, 4);
  Strings texts;
  for (const space::Trait::Choice& choice : trait.choices) texts.push_back(choice.text);
  return join(texts, ", ");
}

std::vector<VariableEffects> effects_of_choices(const AdditiveFit& fit, const TraitDesign& design,
                                                const std::vector<space::Trait>& traits) {
  std::vector<VariableEffects> variables;
  for (std::size_t index = 0; index < design.variables().size(); ++index) {
    const TraitDesign::Variable& variable = design.variables()[index];
    VariableEffects own{traits[variable.trait].name, traits[variable.trait].place, fit.share_of(index)};
    for (Eigen::Index level = 0; level < variable.levels(); ++level) {
      Effect& effect = own.choices.emplace_back(
          fit.effect_of(design, index, gp::Vector::Unit(variable.levels(), level) - variable.frequencies));
      effect.variable = own.name;
      effect.choice = variable.level_name(level);
    }
    variables.push_back(std::move(own));
  }
  std::ranges::stable_sort(variables, std::greater(), &VariableEffects::share);
  return variables;
}

void explain_row(RowEffects& row, const ExplainedOutput& explained, const AdditiveFit& fit, const TraitDesign& design) {
  const std::vector<space::Trait> traits = explained.traits_of(row.architecture);
  const gp::Vector columns = design.row_of(traits);
  row.estimate = explained.predict({row.architecture}).front();
  row.interactions = fit.interactions(row.estimate.value, columns);
  for (std::size_t index = 0; index < design.variables().size(); ++index) {
    const TraitDesign::Variable& variable = design.variables()[index];
    Effect part = fit.effect_of(design, index, columns.segment(variable.first_column, variable.levels()));
    part.variable = traits[variable.trait].name;
    part.choice = spell_trait(traits[variable.trait]);
    if (!part.choice.empty()) row.parts.push_back(std::move(part));
  }
  std::ranges::stable_sort(row.parts, std::greater(), [](const Effect& part) { return std::abs(part.value); });
}

}  // namespace

LabelEffects find_effects(const model::Predictor& predictor, const model::Output& output, const model::TaskCode& task,
                          std::vector<RowEffects> rows, std::uint64_t seed, const Runner& runner) {
  const ExplainedOutput explained{predictor, output, task, runner};
  PredictedSamples samples(explained, usual_samples, seed);
  TraitDesign design(samples.traits);
  if (const std::size_t needed = samples_per_column * design.columns();
      needed > samples.traits.size() && !predictor.needs_built_graphs()) {
    samples = PredictedSamples(explained, needed * usual_samples / samples.traits.size(), seed);
    design = TraitDesign(samples.traits);
  }
  if (design.variables().empty()) fail("the model of {} has seen no variable vary", output.title());

  const data::LabelSpec& label = *predictor.find_label(output.label);
  const bool logarithmic =
      label.transform == data::Transform::log &&
      std::ranges::all_of(samples.distributions, [](const gp::Distribution& one) { return one.estimate().low > 0; });
  const AdditiveFit fit(explained, samples, design, logarithmic, label.likely_direction());
  const std::vector<space::Trait>& traits = samples.traits.front();
  LabelEffects result{.label = output.label,
                      .in_percent = logarithmic,
                      .typical = fit.typical(),
                      .additive_share = fit.additive_share(),
                      .rough_intervals = fit.has_rough_intervals(),
                      .variables = effects_of_choices(fit, design, traits),
                      .rows = std::move(rows)};
  for (std::size_t trait = 0; trait < traits.size(); ++trait) {
    if (std::ranges::count(design.variables(), trait, &TraitDesign::Variable::trait) == 0)
      result.constants.push_back(traits[trait].name);
  }
  for (RowEffects& row : result.rows) explain_row(row, explained, fit, design);

  if (!output.quality_warning().empty()) result.warnings.push_back(output.quality_warning());
  if (const Strings known = predictor.features.structure->known_names(); !known.empty())
    result.warnings.push_back(fmt::format(
        "the effects on {} are with {} held fixed, so a choice that acts through those seems to do less than it does",
        output.title(), listing(known, "and")));
  if (samples.mostly_outside)
    result.warnings.push_back(
        fmt::format("most of the space lies outside what the model of {} has seen, so its effects are extrapolated",
                    output.title()));
  if (const auto outside =
          std::ranges::count_if(result.rows, [](const RowEffects& row) { return row.estimate.outside; }))
    result.warnings.push_back(
        fmt::format("the model of {} has not seen the like of {}, so the effects may not explain those", output.title(),
                    count_of(outside, "row")));
  return result;
}

}  // namespace archcast::eval
