#pragma once

#include <cstdint>
#include <vector>

#include "core/runner.hpp"
#include "gp/process.hpp"
#include "gp/transfer_prior.hpp"
#include "gp/warp.hpp"

namespace archcast::gp {

/// What an optimiser believes of one label. It is fitted anew after every trial, and needs no validation rows.
class Surrogate {
 public:
  /// Of a goal, only the order of the labels counts, so neither failed runs nor a long tail hide the best ones. The
  /// labels of a limit keep their distances, since those say how far a bound is.
  enum class Role : std::uint8_t { maximised, minimised, limit };

  /// There must be three labels or more. Sources are optional.
  static Surrogate fit(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                       Role role, const Runner& runner);
  /// For fewer than three labels: the ranking that the sources share. It has no scale for labels.
  static Surrogate from_sources(const TransferPrior& prior);

  /// Takes these rows to be measured soon, in place of any that were named before. The means stay as they are, and
  /// the deviations shrink around the rows.
  void set_pending(const TransferInputs& pending);

  /// On its own scale, and without the noise of measuring.
  Gaussian predict(const TransferInputs& rows, int threads) const;
  /// The variance of that noise. It includes whatever the features cannot tell apart.
  double noise() const { return process_.noise(); }
  double to_own_scale(double label) const;

 private:
  Surrogate(Warp warp, SourceScaling scaling, GaussianProcess process)
      : warp_(std::move(warp)), scaling_(std::move(scaling)), process_(std::move(process)) {}

  Warp warp_;
  SourceScaling scaling_;
  GaussianProcess process_;
  FeatureMatrix pending_;
  Matrix pending_root_;  ///< inverse_root() of the covariance of their measurements.
};

}  // namespace archcast::gp
