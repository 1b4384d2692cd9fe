#pragma once

// Learns a label in a new context, from its rows and what is known of other contexts. transfer_prior.hpp has the model.

#include <vector>

#include "core/runner.hpp"
#include "core/statistics.hpp"
#include "data/estimate.hpp"
#include "gp/fitting.hpp"
#include "gp/transfer_prior.hpp"

namespace archcast::gp {

struct TransferFit {
  LabelModel model;
  SourceScaling scaling;
  /// The labels but for accidents, and what the other rows predict for each.
  std::vector<double> left_out_labels;
  data::Estimates left_out;
  std::size_t most_alike = 0;  ///< The source that correlates best with the labels.
  double correlation = -1;
};

inline constexpr std::size_t fewest_transfer_rows = fewest_rows_to_fit;

/// Throws a UserError for too few rows, or for constant labels.
TransferFit fit_transfer(const TransferPrior& prior, const TransferInputs& rows, const std::vector<double>& labels,
                         const LabelFitOptions& options, const Runner& runner);

/// The `count` rows that, one after another, most reduce the prior's variance over all the rows. The first `measured`
/// rows are taken to have been measured already.
Indices most_informative(const TransferPrior& prior, const TransferInputs& rows, std::size_t measured, int count,
                         const Runner& runner);

}  // namespace archcast::gp
