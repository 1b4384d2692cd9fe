#include "gp/fitting.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/parallel.hpp"
#include "gp/blending.hpp"
#include "gp/chance_trees.hpp"
#include "gp/collapse.hpp"
#include "gp/extra_trees.hpp"
#include "gp/heavy_tails.hpp"
#include "gp/robust_regression.hpp"

namespace archcast::gp {
namespace {

constexpr std::size_t fold_count = 5;
/// Folds are held out until so many rows have been, which shows an interval's coverage to within two points.
constexpr std::size_t enough_held_out = 250;
/// Trees with a smaller share are not worth their size and time.
constexpr double least_tree_share = 0.05;

/// Rows with equal features are repeats, and stay in one fold.
std::vector<Indices> random_folds(const FeatureMatrix& features, std::uint64_t seed) {
  std::map<std::string_view, std::size_t> groups;
  Indices order = first_indices(features.rows());
  Rng(seed).shuffle(order);
  std::vector<Indices> folds(fold_count);
  for (const std::size_t row : order) {
    const std::string_view bytes(reinterpret_cast<const char*>(features.row(row).data()),
                                 sizeof(float) * features.cols());
    folds[groups.try_emplace(bytes, groups.size()).first->second % fold_count].push_back(row);
  }
  std::size_t held_out = 0;
  std::erase_if(folds, [&](const Indices& fold) {
    return fold.empty() || fold.size() == order.size() ||
           std::exchange(held_out, held_out + fold.size()) >= enough_held_out;
  });
  return folds;
}

/// Fits a label's model with no collapsed regime: once without each fold, to weigh and calibrate, and once to all rows.
class OrdinaryFitter {
 public:
  OrdinaryFitter(const FeatureBlocks& blocks, const data::LabelSpec& label, const Samples& samples,
                 const LabelFitOptions& options, const Runner& runner)
      : blocks_(blocks),
        features_(samples.features),
        warps_(options.warp ? WarpFamily(*options.warp, as_values(samples.targets))
                            : WarpFamily(label, as_values(samples.targets), -options.prior_mean)),
        good_sign_(data::sign_of(label.likely_direction())),
        is_timing_(label.is_timing()),
        options_(options),
        runner_(runner) {}

  LabelFit fit(const std::vector<Indices>& folds) const {
    // If the rows outside a fold are already as many as hyperparameters learn from, those serve for all rows too.
    const bool refits = folds.empty() || features_.rows() - std::ssize(folds.front()) < Hyperparameters::most_rows;
    const std::size_t jobs = folds.size() + (refits ? 1 : 0);
    Runner each = runner_;
    each.threads = std::max<int>(1, thread_count(runner_.threads) / jobs);
    std::optional<Hyperparameters> of_all;
    std::vector<std::optional<Validation>> validations(folds.size());
    parallel_for(jobs, runner_.threads, [&](std::size_t job) {
      if (refits && job == 0) {
        of_all = fit_hyperparameters(first_indices(features_.rows()), each);
      } else {
        const std::size_t fold = refits ? job - 1 : job;
        validations[fold] = validate(folds[fold], each);
      }
    });

    Experts experts;
    std::vector<double> targets;
    Indices rows;
    for (std::size_t fold = 0; fold < folds.size(); ++fold) {
      experts.append(validations[fold].value().experts);
      std::ranges::copy(validations[fold].value().targets, std::back_inserter(targets));
      std::ranges::copy(folds[fold], std::back_inserter(rows));
    }
    double share = options_.try_trees ? experts.learn_share(as_vector(targets)) : 0;
    if (share < least_tree_share) share = 0;
    const Gaussian blended = experts.blend(share);

    LabelFit fit = fit_to_all(refits ? of_all.value() : validations.front().value().hyperparameters,
                              folds.empty() ? 0 : validations.front().value().encoder_prior_variance, share);
    if (options_.calibrate) fit.model.quantiles = calibrate(standardised_residuals(blended, as_vector(targets)));
    fit.validated_rows = std::move(rows);
    fit.validated = blended.mean;
    Eigen::Index first = 0;
    for (std::size_t fold = 0; fold < folds.size(); first += std::ssize(folds[fold++])) {
      const Warp warp = warps_.warp(validations[fold].value().hyperparameters.warp_parameters());
      for (double& value : fit.validated.segment(first, folds[fold].size())) value = warp.to_label_units(value);
    }
    return fit;
  }

 private:
  /// What the rows outside a fold predict for it.
  struct Validation {
    Hyperparameters hyperparameters;
    double encoder_prior_variance = 0;
    Experts experts;
    Vector targets;  ///< On the warp that those rows chose.
  };

  Hyperparameters fit_hyperparameters(const Indices& rows, const Runner& runner) const {
    Hyperparameters hyperparameters(blocks_, options_.reference != nullptr ? *options_.reference : features_,
                                    options_.seed, options_.try_trees ? 0 : good_sign_);
    hyperparameters.fit(features_, warps_, rows, runner);
    return hyperparameters;
  }

  Validation validate(const Indices& fold, const Runner& runner) const {
    std::vector<bool> is_held_out(features_.rows());
    for (const std::size_t row : fold) is_held_out[row] = true;
    Indices rows = first_indices(features_.rows());
    std::erase_if(rows, [&](std::size_t row) { return is_held_out[row]; });

    Validation result{fit_hyperparameters(rows, runner)};
    const Hyperparameters& hyperparameters = result.hyperparameters;
    const Samples all{features_, warps_.targets(hyperparameters.warp_parameters())};
    const Samples learned = all.select(rows);
    const Samples held_out = all.select(fold);
    constexpr Eigen::Index fewest_to_compare = 20;  // Fewer rows cannot tell whether the network helps.
    const bool tries_network = options_.first_validation_row && held_out.size() >= fewest_to_compare;
    const Basis basis = hyperparameters.basis(learned.features, options_.inducing_points, tries_network);
    RobustRegression regression(hyperparameters, basis, learned, 0, runner);
    if (is_timing_) regression.try_laplace_noise(0, runner);
    Gaussian best = regression.solve(0).predict(held_out.features, runner.threads);
    for (const double encoder_prior_variance : {1e-4, 1e-3, 1e-2, 1e-1}) {
      if (basis.inputs() == hyperparameters.fitted_inputs()) break;
      const Gaussian predicted = regression.solve(encoder_prior_variance).predict(held_out.features, runner.threads);
      if (!clearly_smaller(predicted.mean - held_out.targets, best.mean - held_out.targets)) continue;
      best = predicted;
      result.encoder_prior_variance = encoder_prior_variance;
    }
    const Forest trees = options_.try_trees ? fit_extra_trees(basis, learned, options_.seed) : Forest();
    result.experts = Experts::of(best, hyperparameters.noise(), trees, held_out.features, runner.threads);
    result.targets = held_out.targets;
    return result;
  }

  LabelFit fit_to_all(const Hyperparameters& hyperparameters, double encoder_prior_variance, double tree_share) const {
    const Samples all{features_, warps_.targets(hyperparameters.warp_parameters())};
    const Basis basis = hyperparameters.basis(features_, options_.inducing_points, encoder_prior_variance > 0);
    RobustRegression regression(hyperparameters, basis, all, encoder_prior_variance, runner_);
    if (is_timing_) regression.try_laplace_noise(encoder_prior_variance, runner_);
    return {.model = {.warp = warps_.warp(hyperparameters.warp_parameters()),
                      .process = regression.solve(encoder_prior_variance),
                      .trees = tree_share > 0 ? fit_extra_trees(basis, all, options_.seed) : Forest(),
                      .tree_share = tree_share},
            .encoder_prior_variance = encoder_prior_variance,
            .left_out = regression.predict_left_out(encoder_prior_variance)};
  }

  const FeatureBlocks& blocks_;
  const FeatureMatrix& features_;
  WarpFamily warps_;
  double good_sign_;
  bool is_timing_;
  const LabelFitOptions& options_;
  const Runner& runner_;
};

/// The samples on the learned scale.
Samples warped(const Warp& warp, const Samples& samples) {
  return {samples.features, as_vector(warp.to_learned_scale(as_values(samples.targets)))};
}

}  // namespace

void LabelFit::add(const Samples& samples, int threads) {
  const Samples learned = warped(model.warp, samples);
  const Eigen::ArrayXd residuals =
      as_vector(standardised_residuals(model.process.predict(learned.features, threads), learned.targets));
  model.process = model.process.conditioned(
      learned, 1 + excess_noise(residuals, Eigen::ArrayXd::Ones(residuals.size()), 1, 0), threads);
}

LabelFit fit_label(const FeatureBlocks& blocks, const data::LabelSpec& label, const Samples& samples,
                   const LabelFitOptions& options, const Runner& runner) {
  const data::LabelSpec bounded = label.bounded_for(as_values(samples.targets));
  const auto fit_ordinary = [&](const Indices& rows) {
    const Samples some = rows.size() < samples.size() ? samples.select(rows) : Samples();
    const Samples& own = rows.size() < samples.size() ? some : samples;
    Indices validation = first_indices(rows.size());
    std::erase_if(validation,
                  [&](std::size_t at) { return rows[at] < options.first_validation_row.value_or(SIZE_MAX); });
    std::vector<Indices> folds;
    if (options.calibrate) {
      const bool is_given = !validation.empty() && validation.size() < rows.size();
      folds = is_given ? std::vector<Indices>{validation} : random_folds(own.features, options.seed);
    }
    LabelFitOptions own_options = options;
    if (validation.empty()) own_options.first_validation_row.reset();
    return OrdinaryFitter(blocks, bounded, own, own_options, runner).fit(folds);
  };
  if (options.warp) return fit_ordinary(first_indices(samples.size()));
  return fit_with_collapse(blocks, bounded, samples, options.keep_failed, options.seed, fit_ordinary);
}

Warp fit_warp(const FeatureBlocks& blocks, const data::LabelSpec& label, const Samples& samples, std::uint64_t seed,
              const Runner& runner) {
  const data::LabelSpec bounded = label.bounded_for(as_values(samples.targets));
  const std::optional<CollapseEdge> collapse = find_gap(bounded, as_values(samples.targets));
  Indices rows = first_indices(samples.size());
  std::erase_if(rows, [&](std::size_t row) { return collapse && collapse->holds(samples.targets[row]); });
  const Samples ordinary = samples.select(rows);
  const WarpFamily warps(bounded, as_values(ordinary.targets));
  if (warps.size() == 0) return warps.warp({});
  Hyperparameters hyperparameters(blocks, ordinary.features, seed);
  hyperparameters.fit(ordinary.features, warps, first_indices(rows.size()), runner);
  return warps.warp(hyperparameters.warp_parameters());
}

LabelModel fit_chance(const FeatureBlocks& blocks, const Samples& samples, std::uint64_t seed) {
  std::vector<bool> happened;
  for (const double value : samples.targets) happened.push_back(value == 1);
  const ChanceTrees trees = fit_chance_trees(blocks, samples.features, happened, /*log_odds=*/0, seed);
  // The process has no share. It gives only the standard error of the rate of accidents.
  return {.warp = {.least = 0, .most = 1},
          .process = GaussianProcess::line(0, 0, 0, std::sqrt(trees.accident_rate / samples.size())),
          .trees = trees.with_accidents(),
          .tree_share = 1};
}

LabelModel fit_line(std::int64_t column, const Warp& warp, const Samples& train, const Samples& valid) {
  const Samples learned = warped(warp, train);
  const Vector x = learned.features.col(column).cast<double>();
  const Vector centred = x.array() - x.mean();
  const double slope = centred.dot(learned.targets) / std::max(centred.squaredNorm(), 1e-12);
  const double intercept = (learned.targets - (slope * x)).mean();

  const Samples held_out = valid.size() > 1 ? warped(warp, valid) : learned;
  const Vector residuals =
      (held_out.targets - (slope * held_out.features.col(column).cast<double>())).array() - intercept;
  const double deviation = std::max(1e-6, std::sqrt(residuals.squaredNorm() / residuals.size()));
  return {warp, calibrate(as_values(residuals / deviation)),
          GaussianProcess::line(column, slope, intercept, deviation)};
}

Samples joined(const Samples& first, const Samples& second) {
  Samples all{FeatureMatrix(first.size() + second.size(), first.features.cols()), Vector(first.size() + second.size())};
  all.features.topRows(first.size()) = first.features;
  all.targets.head(first.size()) = first.targets;
  if (second.size() == 0) return all;
  all.features.bottomRows(second.size()) = second.features;
  all.targets.tail(second.size()) = second.targets;
  return all;
}

}  // namespace archcast::gp
