#pragma once

#include <cstdint>
#include <vector>

#include "core/runner.hpp"
#include "gp/label_model.hpp"
#include "gp/transfer_prior.hpp"

namespace archcast::gp {

/// What an optimiser believes of one label: the usual model of it, fitted anew after every trial. To save time it has
/// no folds, and so neither calibration nor the trees whose share those would set.
class Surrogate {
 public:
  enum class Role : std::uint8_t { maximised, minimised, limit };

  /// There must be three labels or more. Sources are optional.
  static Surrogate fit(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                       Role role, const Runner& runner);
  /// For fewer than three labels: the ranking that the sources share. It has no scale for labels.
  static Surrogate from_sources(const TransferPrior& prior);

  /// Takes these rows to be measured soon, in place of any that were named before. The means stay as they are, and
  /// the deviations shrink around the rows.
  void set_pending(const TransferInputs& pending);

  /// Their deviations are without the noise of measuring.
  Distributions predict(const TransferInputs& rows, int threads) const;
  /// The variance of that noise. It includes whatever the features cannot tell apart.
  double noise() const { return model_.process.noise(); }
  double to_own_scale(double label) const { return model_.warp.to_learned_scale(label); }

 private:
  Surrogate(SourceScaling scaling, LabelModel model) : scaling_(std::move(scaling)), model_(std::move(model)) {}

  SourceScaling scaling_;
  LabelModel model_;
  FeatureMatrix pending_;
  Matrix pending_root_;  ///< inverse_cholesky_upper() of the covariance of their measurements.
};

}  // namespace archcast::gp
