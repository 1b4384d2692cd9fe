#include "gp/rate_fitting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "gp/sparse_ridge.hpp"

namespace archcast::gp {
namespace {

constexpr int fitting_rounds = 30;
constexpr int fold_rounds = 12;
/// Until then the weights are too far off for the residuals to say anything about the deviations.
constexpr int settling_rounds = 2;
/// The prior of a group's deviation counts as so many well determined weights.
constexpr double prior_weights = 4;
constexpr double degrees_of_freedom = 4;
/// Close relatives among the samples fit almost exactly, and less noise than this would overfit to them.
constexpr double least_timing_noise = 0.02;
constexpr Eigen::Index stored_rank = 128;

/// All samples' terms, over one list of keys.
struct RateDesign {
  std::vector<RateKey> keys;
  Vector prior_mean;
  SparseRows features;                   ///< [terms, keys]
  Vector log_amounts;                    ///< [terms]
  std::vector<Eigen::Index> first_term;  ///< Of each sample, and one past the last.

  RateDesign(const std::vector<RateSample>& samples, const RateModel* mean) {
    std::unordered_map<RateKey, Eigen::Index> columns{{level_key, 0}};
    for (const RateKey key : mean != nullptr ? mean->keys() : std::vector<RateKey>()) columns[key];
    first_term = {0};
    for (const RateSample& sample : samples) {
      first_term.push_back(first_term.back() + std::ssize(sample.terms));
      for (const RateTerm& term : sample.terms) {
        for (const RateFeature& feature : term.features) columns[feature.key];
      }
    }
    for (const auto& entry : columns) keys.push_back(entry.first);
    std::ranges::sort(keys);
    for (Eigen::Index column = 0; column < keys.size(); ++column) columns[keys[column]] = column;
    prior_mean = Vector::Zero(std::ssize(keys));
    for (std::size_t at = 0; mean != nullptr && at < mean->keys().size(); ++at)
      prior_mean[columns[mean->keys()[at]]] = mean->weights()[at];

    std::vector<Eigen::Triplet<double>> entries;
    std::vector<double> amounts;
    for (const RateSample& sample : samples) {
      for (const RateTerm& term : sample.terms) {
        for (const auto& [key, value] : term.features) entries.emplace_back(amounts.size(), columns[key], value);
        amounts.push_back(term.log_amount);
      }
    }
    log_amounts = as_vector(amounts);
    features.resize(log_amounts.size(), std::ssize(keys));
    features.setFromTriplets(entries.begin(), entries.end());
  }

  Vector term_times(const Vector& weights) const {
    return (log_amounts + features * weights).array().min(200).max(-200).exp();
  }
  double time_of(std::size_t sample, const Vector& term_times) const {
    return term_times.segment(first_term[sample], first_term[sample + 1] - first_term[sample]).sum();
  }
};

/// Fits the samples at some positions.
class RateFitter {
 public:
  RateFitter(const RateDesign& design, const std::vector<RateSample>& samples, Indices rows, const RatePrior& prior,
             int threads)
      : design_(design),
        samples_(samples),
        rows_(std::move(rows)),
        expected_(prior.group_deviations),
        threads_(threads),
        centre_(design.prior_mean),
        deviations_(prior.group_deviations),
        robust_weights_(Vector::Ones(std::ssize(rows_))) {
    // The level is not known ahead, so it is centred on the samples.
    centre_[0] += quantile(as_values(residuals_at(centre_)), 0.5);
    weights_ = centre_;
  }

  void run(int rounds, const std::function<void()>& after_round) {
    for (int round = 0; round < rounds; ++round) {
      const RidgeSolution solution = step();
      if (round >= settling_rounds) {
        update_deviations(solution);
        update_noise(solution);
      }
      after_round();
    }
  }

  RateModel model() const {
    return {design_.keys, weights_, explained_directions(whitened_slopes(), stored_rank, threads_), deviations_,
            noises_[0]};
  }

  double log_evidence() const {
    const RidgeSolution solution = solve_ridge(whitened_slopes(), Vector::Zero(std::ssize(rows_)), threads_);
    const Vector noises = row_noises(false);
    const Eigen::ArrayXd squares = residuals_at(weights_).cwiseQuotient(noises).array().square();
    return -0.5 * (((degrees_of_freedom + 1) * (1 + (squares / degrees_of_freedom)).log().sum()) +
                   solution.log_determinant + (weights_ - centre_).cwiseQuotient(key_deviations()).squaredNorm()) -
           noises.array().log().sum();
  }

 private:
  Vector residuals_at(const Vector& weights) const {
    const Vector times = design_.term_times(weights);
    return Vector::NullaryExpr(std::ssize(rows_), [&](Eigen::Index at) {
      return samples_[rows_[at]].log_time - std::log(design_.time_of(rows_[at], times));
    });
  }

  Vector key_deviations() const {
    return Vector::NullaryExpr(weights_.size(),
                               [&](Eigen::Index at) { return deviations_[group_of(design_.keys[at])]; });
  }

  /// With `discounted`, a row that looks like an outlier has more.
  Vector row_noises(bool discounted = true) const {
    return Vector::NullaryExpr(std::ssize(rows_), [&](Eigen::Index at) {
      const RateSample& sample = samples_[rows_[at]];
      return noises_[sample.is_part ? 1 : 0] * sample.noise_factor / (discounted ? std::sqrt(robust_weights_[at]) : 1);
    });
  }

  /// The slope of each row's log time in each weight, in units of the row's noise and the weight's prior deviation.
  SparseRows whitened_slopes() const {
    const Vector times = design_.term_times(weights_);
    const Vector noises = row_noises();
    const Vector deviations = key_deviations();
    SparseRows result(std::ssize(rows_), weights_.size());
    Vector slopes = Vector::Zero(weights_.size());
    for (Eigen::Index at = 0; at < result.rows(); ++at) {
      const std::size_t row = rows_[at];
      for (Eigen::Index term = design_.first_term[row]; term < design_.first_term[row + 1]; ++term) {
        for (SparseRows::InnerIterator entry(design_.features, term); entry; ++entry)
          slopes[entry.col()] += times[term] * entry.value();
      }
      const double scale = 1 / (design_.time_of(row, times) * noises[at]);
      result.startVec(at);
      for (Eigen::Index column = 0; column < slopes.size(); ++column) {
        if (slopes[column] != 0)
          result.insertBack(at, column) = std::exchange(slopes[column], 0) * scale * deviations[column];
      }
    }
    result.finalize();
    return result;
  }

  /// Solves the model that is linear around the weights, and moves as far toward its solution as lowers the loss.
  RidgeSolution step() {
    const Vector noises = row_noises();
    const Vector deviations = key_deviations();
    const auto loss = [&](const Vector& weights) {
      return residuals_at(weights).cwiseQuotient(noises).squaredNorm() +
             (weights - centre_).cwiseQuotient(deviations).squaredNorm();
    };
    const SparseRows slopes = whitened_slopes();
    const Vector targets =
        residuals_at(weights_).cwiseQuotient(noises) + slopes * (weights_ - centre_).cwiseQuotient(deviations);
    RidgeSolution solution = solve_ridge(slopes, targets, threads_);
    Vector move = centre_ + solution.mean.cwiseProduct(deviations) - weights_;
    const double before = loss(weights_);
    for (int halvings = 0; halvings < 6 && !(loss(weights_ + move) <= before); ++halvings) move /= 2;
    if (move.allFinite()) weights_ += move;
    return solution;
  }

  void update_deviations(const RidgeSolution& solution) {
    std::vector<double> squares(deviations_.size());
    std::vector<double> determined(deviations_.size());
    for (Eigen::Index at = 0; at < weights_.size(); ++at) {
      squares[group_of(design_.keys[at])] += std::pow(weights_[at] - centre_[at], 2);
      determined[group_of(design_.keys[at])] += solution.determined[at];
    }
    for (std::size_t group = 0; group < deviations_.size(); ++group)
      deviations_[group] = std::sqrt((squares[group] + (prior_weights * expected_[group] * expected_[group])) /
                                     (determined[group] + prior_weights));
  }

  void update_noise(const RidgeSolution& solution) {
    const Vector residuals = residuals_at(weights_);
    const Vector noises = row_noises();
    // Before any sample, the noise is as if two had been off by 5%.
    std::array<double, 2> squares{2 * 0.05 * 0.05, 2 * 0.05 * 0.05};
    std::array<double, 2> freedom{2, 2};
    for (Eigen::Index at = 0; at < residuals.size(); ++at) {
      const RateSample& sample = samples_[rows_[at]];
      squares[sample.is_part ? 1 : 0] += robust_weights_[at] * std::pow(residuals[at] / sample.noise_factor, 2);
      freedom[sample.is_part ? 1 : 0] += 1 - solution.leverage[at];
    }
    for (std::size_t kind = 0; kind < noises_.size(); ++kind)
      noises_[kind] = std::max(least_timing_noise, std::sqrt(squares[kind] / freedom[kind]));
    const Eigen::ArrayXd expected_squares =
        residuals.array().square() + (solution.leverage.array() * noises.array().square());
    robust_weights_ =
        (degrees_of_freedom + 1) / (degrees_of_freedom + (expected_squares / row_noises(false).array().square()));
  }

  const RateDesign& design_;
  const std::vector<RateSample>& samples_;
  Indices rows_;
  std::vector<double> expected_;  ///< The prior's deviation of each group.
  int threads_;
  Vector centre_;
  Vector weights_;
  std::vector<double> deviations_;
  std::array<double, 2> noises_{0.15, 0.15};  ///< Of whole networks, and of parts.
  Vector robust_weights_;                     ///< For each row, what Student's t multiplies its precision by.
};

}  // namespace

RateFit fit_rates(const std::vector<RateSample>& samples, const RatePrior& prior, bool cross_validate,
                  const Runner& runner) {
  std::set<int> folds;
  for (const RateSample& sample : samples) folds.insert(sample.fold);
  if (!cross_validate || folds.size() < 2) folds.clear();
  Progress progress(runner, "fitting rates", fitting_rounds + (fold_rounds * folds.size()));
  const auto after_round = [&] {
    runner.throw_if_cancelled();
    progress.advance();
  };

  const RateDesign design(samples, prior.mean);
  Indices all(samples.size());
  std::iota(all.begin(), all.end(), 0);
  RateFitter fitter(design, samples, all, prior, runner.threads);
  fitter.run(fitting_rounds, after_round);
  RateFit fit{fitter.model(), fitter.log_evidence(), std::vector<LogTime>(folds.empty() ? 0 : samples.size())};

  // Each fold starts again from the prior, since the weights and deviations above have seen its samples.
  for (const int fold : folds) {
    Indices others = all;
    std::erase_if(others, [&](std::size_t row) { return samples[row].fold == fold; });
    RateFitter without(design, samples, others, prior, runner.threads);
    without.run(fold_rounds, after_round);
    const RateModel model = without.model();
    for (const std::size_t row : all) {
      if (samples[row].fold == fold) fit.left_out[row] = model.predict(samples[row].terms);
    }
  }
  return fit;
}

}  // namespace archcast::gp
