#pragma once

// Fits the model of a label, which docs/design.md states. The targets of all samples here are labels in their own
// units.

#include <cstdint>
#include <optional>

#include "core/runner.hpp"
#include "gp/feature_blocks.hpp"
#include "gp/label_model.hpp"

namespace archcast::gp {

inline constexpr std::size_t fewest_rows_to_fit = 3;

struct LabelFitOptions {
  int inducing_points = 384;
  bool try_trees = false;
  bool keep_failed = false;  ///< No label is an accident.
  /// The rows from this one on are the only ones that can validate, since a network or a task's features have seen the
  /// others. Without it, the rows are cross-validated.
  std::optional<std::size_t> first_validation_row;
  /// Without this, the errors are taken to be as the process expects, which skips the fits to folds.
  bool calibrate = true;
  /// It takes the place of the warp that would be learned. There is then no collapsed regime.
  std::optional<Warp> warp;
  /// Rows that set the features' scaling, if the samples are no fair draw from the space.
  const FeatureMatrix* reference = nullptr;
  /// What the process expects far from the samples, in their deviations from their mean.
  double prior_mean = 0;
  std::uint64_t seed = 0;
};

struct LabelFit {
  LabelModel model;
  /// The prior variance of the learned features. The network has seen the training labels, so their likelihood would
  /// trust it too much. It stays 0 unless the features clearly help on the validation rows.
  double encoder_prior_variance = 0;
  /// What the process predicts for each row from the others, on the learned scale. The rows did choose its settings.
  /// It is NaN for a collapsed row that the process did not learn from.
  Gaussian left_out;
  Indices validated_rows;  ///< Those that were predicted out of fold.
  Vector validated;        ///< Their predictions, in the label's units.

  /// Learns from further samples with the same settings. Its cost is linear in their number.
  void add(const Samples& samples, int threads);
};

LabelFit fit_label(const FeatureBlocks& blocks, const data::LabelSpec& label, const Samples& samples,
                   const LabelFitOptions& options, const Runner& runner);

/// The warp alone, for another model to learn on. Labels beyond a wide gap have no say in it.
Warp fit_warp(const FeatureBlocks& blocks, const data::LabelSpec& label, const Samples& samples, std::uint64_t seed,
              const Runner& runner);

/// The model of a label that is 1 where an event happened, and otherwise 0. It predicts the event's chance.
LabelModel fit_chance(const FeatureBlocks& blocks, const Samples& samples, std::uint64_t seed);

/// A line in one column on this warp, fitted on `train`, with an interval of one width that is calibrated on `valid`.
LabelModel fit_line(std::int64_t column, const Warp& warp, const Samples& train, const Samples& valid);

/// Both sets as one.
Samples joined(const Samples& first, const Samples& second);

}  // namespace archcast::gp
