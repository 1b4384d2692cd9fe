#pragma once

// Whether one set of predictions is better than another on the same rows, by more than chance.

#include <cstdint>

#include "eval/evaluation.hpp"

namespace archcast::eval {

enum class Winner : std::uint8_t { neither, first, second };

/// One metric of two sets of predictions.
struct MetricDifference {
  double first = unmeasured;
  double second = unmeasured;
  /// The 95% interval of first − second. NaN if there are too few rows for one.
  double low = unmeasured;
  double high = unmeasured;
  bool higher_is_better = true;

  /// Neither wins unless the interval leaves out 0.
  Winner winner() const;
};

struct PairedComparison {
  std::size_t rows = 0;
  MetricDifference ranking;     ///< Kendall's τ, as a mean within tasks or hardware if any has three rows.
  MetricDifference error;       ///< The mean error.
  bool relative_error = false;  ///< The error is MAPE, and otherwise MAE.

  /// The one that wins on a metric, and loses on none.
  Winner winner() const;
};

/// What a model gained from the second half of its training rows.
struct LabelGain {
  std::size_t fewer_labels = 0;
  std::size_t all_labels = 0;
  PairedComparison comparison;  ///< The model of all labels is the first.
  bool network_kept = false;    ///< The model of fewer labels had the network that was trained on all.
};

/// Compares the model of `rows`, which is the first, with other predictions of the same rows. The intervals come from a
/// paired bootstrap over the rows' clusters.
PairedComparison compare_predictions(const HeldOut& rows, Values second, std::uint64_t seed);

}  // namespace archcast::eval
