#pragma once

// Learns a label in a new context from a few rows, in closed form. It is a Gaussian process whose features are the
// predictions for known contexts, which are called its sources, and the structure features.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/runner.hpp"
#include "core/statistics.hpp"
#include "data/estimate.hpp"
#include "data/label_spec.hpp"
#include "gp/feature_blocks.hpp"
#include "gp/label_model.hpp"
#include "gp/matrix.hpp"

namespace archcast::gp {

/// The scale on which a new context is related to its sources. `error` is the log of what accuracy lacks of 101%.
enum class TransferScale : std::uint8_t { linear, log, error };
inline constexpr std::array<std::string_view, 3> transfer_scale_names{"linear", "log", "error"};
/// Above 100%, so that a perfect accuracy has an error whose logarithm is finite.
inline constexpr double accuracy_ceiling = 101;

/// What a transfer knows of some architectures.
struct TransferInputs {
  Matrix sources;           ///< [rows, sources], in the label's units.
  FeatureMatrix structure;  ///< [rows, columns]

  /// The rescaled sources, followed by the structure features.
  FeatureMatrix features(TransferScale scale) const;
};

/// The prior of a transfer.
struct TransferPrior {
  data::LabelSpec label;
  FeatureBlocks structure_blocks;
  /// A sample of the space. It scales the columns, since the rows are too few for that.
  TransferInputs reference;
  std::uint64_t seed = 0;
};

struct TransferFit {
  LabelModel model;
  TransferScale scale;
  Indices outliers;  ///< The rows that were left out as gross errors.
  /// The labels of up to 64 of the other rows, and what the rest predict for each.
  std::vector<double> left_out_labels;
  data::Estimates left_out;
  std::size_t most_alike = 0;  ///< The source that correlates best with the labels.
  double correlation = -1;
};

/// Throws a UserError for fewer than three rows, or for constant labels.
TransferFit fit_transfer(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                         const Runner& runner);

/// The `count` rows that, one after another, most reduce the prior's variance over all the rows. The first `measured`
/// rows are taken to have been measured already.
Indices most_informative(const TransferPrior& prior, const TransferInputs& rows, std::size_t measured, int count,
                         const Runner& runner);

}  // namespace archcast::gp
