#pragma once

// What a transfer to a new context reads: the predictions for known contexts, which are called its sources, and the
// structure features.

#include <array>
#include <cstdint>
#include <string_view>

#include "gp/matrix.hpp"

namespace archcast::gp {

/// The scale on which a new context is related to its sources. `error` is the log of what an accuracy lacks of a
/// ceiling.
enum class TransferScale : std::uint8_t { linear, log, error, rank };
inline constexpr std::array<std::string_view, 4> transfer_scale_names{"linear", "log", "error", "rank"};

/// Takes the sources' predictions to such a scale.
struct SourceScaling {
  static constexpr int rank_knots = 9;

  TransferScale scale = TransferScale::linear;
  /// For ranks, [rank_knots, sources]: evenly spaced quantiles of each source, in strictly rising order. A rank is
  /// linear between them, and beyond the outer ones.
  Matrix knots;
  /// For errors: 1% above a perfect accuracy, so that its error has a finite logarithm.
  double ceiling = 101;

  /// `reference` is [rows, sources].
  static SourceScaling fit(TransferScale scale, const Matrix& reference);
  /// sources [rows, sources] -> [rows, sources]
  Matrix apply(const Matrix& sources) const;
};

/// What a transfer knows of some architectures.
struct TransferInputs {
  Matrix sources;           ///< [rows, sources], in the label's units.
  FeatureMatrix structure;  ///< [rows, columns]

  /// The rescaled sources, followed by the structure features.
  FeatureMatrix features(const SourceScaling& scaling) const;
  TransferInputs select(const Indices& rows) const {
    return {sources(rows, Eigen::placeholders::all), structure(rows, Eigen::placeholders::all)};
  }
};

}  // namespace archcast::gp
