#pragma once

#include <cstdint>

#include "core/runner.hpp"
#include "gp/feature_blocks.hpp"
#include "gp/label_model.hpp"
#include "gp/process.hpp"
#include "gp/warp.hpp"

namespace archcast::gp {

/// The choices that validation rows make for a fit.
struct ValidatedSettings {
  /// The prior variance of the learned features. The network has seen the training labels, so their likelihood would
  /// trust it too much. It stays 0 unless the features clearly help.
  double trust = 0;
  /// Huber's threshold, in robust deviations. A low one aims at the median, which suits skewed timings.
  double outlier_threshold = 2.5;
};

struct ProcessFit {
  LabelModel model;
  ValidatedSettings settings;
  Vector validated;  ///< The predictions for the validation rows, from before it had learned from them.

  /// If it was asked for: what the other rows predict for each training row, and then for each validation row.
  Gaussian left_out;

  /// Learns from further samples with the same hyperparameters, and discounts the outliers among them. Its cost is
  /// linear in their number.
  void add(const Samples& samples, int threads);
};

enum class LeaveOneOut : std::uint8_t { no, yes };

/// Fits hyperparameters on `train`. Then `valid`, which those have not seen, chooses the settings and calibrates the
/// intervals. The model learns from both. The targets are on the scale of `warp`.
ProcessFit fit_process(const FeatureBlocks& blocks, const Warp& warp, const Samples& train, const Samples& valid,
                       int inducing_points, std::uint64_t seed, const Runner& runner,
                       LeaveOneOut leave_one_out = LeaveOneOut::no);

/// Both sets as one.
Samples joined(const Samples& first, const Samples& second);

/// A line in one column, fitted on `train`, with an interval of one width that is calibrated on `valid`.
LabelModel fit_line(std::int64_t column, const Warp& warp, const Samples& train, const Samples& valid);

}  // namespace archcast::gp
