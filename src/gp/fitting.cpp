#include "gp/fitting.hpp"

#include <algorithm>
#include <cmath>

#include "gp/hyperparameters.hpp"

namespace archcast::gp {
namespace {

/// With fewer validation rows, no setting can be told to be better than the default.
constexpr Eigen::Index fewest_to_compare = 20;

/// How much to raise the noise of samples whose residuals have these sizes in deviations. It rises in proportion beyond
/// the threshold, and with the square beyond six deviations, so that a gross error ends with almost no pull.
Vector outlier_noise_factors(const Eigen::ArrayXd& sizes, double threshold) {
  constexpr double deviations_per_median = 1.4826;
  const double robust_deviation =
      std::clamp(deviations_per_median * quantile(as_values(sizes.matrix()), 0.5), 0.2, 1.0);
  return (sizes / robust_deviation / threshold).max(1) * (sizes / 6).max(1).square();
}

/// Bayesian linear regression on a basis, with a noise of its own for each sample.
class RobustRegression {
 public:
  RobustRegression(const Hyperparameters& hyperparameters, Basis basis, const Samples& samples, const Runner& runner)
      : runner_(runner),
        basis_(std::move(basis)),
        first_learned_(hyperparameters.fitted_inputs()),
        noise_(hyperparameters.noise()),
        targets_(samples.targets),
        expanded_(basis_.expand(samples.features, runner.threads)),
        variances_(expanded_.residual_variance.array() + noise_) {}

  GaussianProcess solve(double trust) const { return {basis_, posterior(trust)}; }

  Gaussian predict_left_out(double trust) const {
    const auto [residuals, variances] = leave_one_out(trust);
    return {targets_.array() - residuals, (variances.max(0) + expanded_.residual_variance.array() + noise_).sqrt()};
  }

  /// Raises the noise of the samples that the others predict badly.
  void discount_outliers(const ValidatedSettings& settings, int rounds) {
    const Eigen::ArrayXd usual = expanded_.residual_variance.array() + noise_;
    for (int round = 0; round < rounds; ++round) {
      runner_.throw_if_cancelled();
      const auto [residuals, variances] = leave_one_out(settings.trust);
      variances_ =
          usual * outlier_noise_factors(residuals.abs() / (usual + variances.max(0)).sqrt(), settings.outlier_threshold)
                      .array();
    }
  }

 private:
  /// Each sample's residual when the others predict it, and the variance that the weights add to that prediction.
  struct LeftOut {
    Eigen::ArrayXd residuals, variances;
  };

  Vector prior_deviations(double trust) const {
    Vector deviations = Vector::Ones(basis_.size());
    deviations.segment(first_learned_, basis_.inputs() - first_learned_).setConstant(std::sqrt(trust));
    return deviations;
  }

  Posterior posterior(double trust) const {
    const Vector prior = prior_deviations(trust);
    const Vector inverse_deviations = variances_.rsqrt();
    const Matrix design = inverse_deviations.asDiagonal() * expanded_.functions * prior.asDiagonal();
    Matrix precision = column_products(design, runner_.threads);
    precision.diagonal().array() += 1;
    const Matrix root = inverse_root(precision, runner_.threads);

    const Vector moment = design.transpose() * inverse_deviations.cwiseProduct(targets_);
    const Vector whitened = root.transpose() * moment;
    const Matrix factor = prior.asDiagonal() * root;
    return {factor * whitened, factor, noise_};
  }

  /// Factorises whichever is smaller: the covariance of the samples, or the precision of the weights.
  LeftOut leave_one_out(double trust) const {
    const Matrix& functions = expanded_.functions;
    if (functions.rows() < functions.cols()) {
      Matrix covariance = row_products(functions * prior_deviations(trust).asDiagonal(), runner_.threads);
      covariance.diagonal().array() += variances_;
      const Matrix precision = row_products(inverse_root(covariance, runner_.threads), runner_.threads, true);
      const Eigen::ArrayXd total = precision.diagonal().array().inverse();
      return {(precision * targets_).array() * total, total - variances_};
    }
    const Posterior weights = posterior(trust);
    const Matrix spread = product(functions, weights.factor, runner_.threads, {.right_is_upper = true});
    const Eigen::ArrayXd leverage = (spread.rowwise().squaredNorm().array() / variances_).min(1 - 1e-9);
    return {(targets_ - (functions * weights.mean)).array() / (1 - leverage), variances_ * leverage / (1 - leverage)};
  }

  const Runner& runner_;
  Basis basis_;
  Eigen::Index first_learned_;
  double noise_;
  Vector targets_;
  Basis::Expansion expanded_;
  Eigen::ArrayXd variances_;  ///< Each sample's noise, which is raised for outliers.
};

/// Whether the errors of `candidate` are smaller than those of `best` by more than chance would give, row by row.
bool clearly_better(const Gaussian& candidate, const Gaussian& best, const Vector& targets) {
  const Eigen::ArrayXd gains = (best.mean - targets).array().abs() - (candidate.mean - targets).array().abs();
  const double variance = (gains - gains.mean()).square().sum() / (gains.size() - 1.0);
  return gains.mean() > std::sqrt(variance / gains.size());
}

struct Validation {
  ValidatedSettings settings;
  IntervalQuantiles quantiles;
  Vector predicted;
};

Validation validate(const Hyperparameters& hyperparameters, const Samples& train, const Samples& valid,
                    int inducing_points, const Runner& runner) {
  ValidatedSettings settings;
  if (valid.size() == 0) return {};
  const bool can_compare = valid.size() >= fewest_to_compare;
  const Basis basis = hyperparameters.basis(train.features, inducing_points, can_compare);
  RobustRegression regression(hyperparameters, basis, train, runner);
  regression.discount_outliers(settings, 2);
  Gaussian best = regression.solve(0).predict(valid.features, runner.threads);

  const auto consider = [&](const ValidatedSettings& candidate) {
    const Gaussian predicted = regression.solve(candidate.trust).predict(valid.features, runner.threads);
    if (!clearly_better(predicted, best, valid.targets)) return;
    best = predicted;
    settings = candidate;
  };
  if (basis.inputs() > hyperparameters.fitted_inputs()) {
    for (const double trust : {1e-4, 1e-3, 1e-2, 1e-1}) consider({trust, settings.outlier_threshold});
  }
  if (can_compare) {
    constexpr double low_threshold = 0.4;  // In deviations. Most rows lie beyond it, as if the loss were absolute.
    const ValidatedSettings toward_median{settings.trust, low_threshold};
    regression.discount_outliers(toward_median, 4);
    consider(toward_median);
  }
  return {settings, calibrate(standardised_residuals(best, valid.targets)), best.mean};
}

}  // namespace

Samples joined(const Samples& first, const Samples& second) {
  Samples all{FeatureMatrix(first.size() + second.size(), first.features.cols()), Vector(first.size() + second.size())};
  all.features.topRows(first.size()) = first.features;
  all.targets.head(first.size()) = first.targets;
  if (second.size() == 0) return all;
  all.features.bottomRows(second.size()) = second.features;
  all.targets.tail(second.size()) = second.targets;
  return all;
}

void ProcessFit::add(const Samples& samples, int threads) {
  const Vector residuals =
      as_vector(standardised_residuals(model.process.predict(samples.features, threads), samples.targets));
  model.process = model.process.conditioned(
      samples, outlier_noise_factors(residuals.array().abs(), settings.outlier_threshold), threads);
}

ProcessFit fit_process(const FeatureBlocks& blocks, const Warp& warp, const Samples& train, const Samples& valid,
                       int inducing_points, std::uint64_t seed, const Runner& runner, LeaveOneOut leave_one_out) {
  Hyperparameters hyperparameters(blocks, train.features, seed);
  hyperparameters.optimise(train, /*steps=*/60, /*rate=*/0.3, runner);
  const auto [settings, quantiles, validated] = validate(hyperparameters, train, valid, inducing_points, runner);

  const Samples all = joined(train, valid);
  constexpr int few = 600;  // Beyond this, the validation rows would hardly move the hyperparameters.
  if (valid.size() > 0 && all.size() <= few) hyperparameters.optimise(all, /*steps=*/30, /*rate=*/0.1, runner);
  RobustRegression regression(hyperparameters, hyperparameters.basis(all.features, inducing_points, settings.trust > 0),
                              all, runner);
  const int rounds = settings.outlier_threshold < 1 ? 5 : 2;  // A low threshold takes longer to settle.
  regression.discount_outliers(settings, rounds);
  return {{warp, allow_for_few(quantiles, all.size()), regression.solve(settings.trust)},
          settings,
          validated,
          leave_one_out == LeaveOneOut::yes ? regression.predict_left_out(settings.trust) : Gaussian()};
}

LabelModel fit_line(std::int64_t column, const Warp& warp, const Samples& train, const Samples& valid) {
  const Vector x = train.features.col(column).cast<double>();
  const Vector centred = x.array() - x.mean();
  const double slope = centred.dot(train.targets) / std::max(centred.squaredNorm(), 1e-12);
  const double intercept = (train.targets - (slope * x)).mean();

  const Samples& held_out = valid.size() > 1 ? valid : train;
  const Vector residuals =
      (held_out.targets - (slope * held_out.features.col(column).cast<double>())).array() - intercept;
  const double deviation = std::max(1e-6, std::sqrt(residuals.squaredNorm() / residuals.size()));
  return {warp, calibrate(as_values(residuals / deviation)),
          GaussianProcess::line(column, slope, intercept, deviation)};
}

}  // namespace archcast::gp
