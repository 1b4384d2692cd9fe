#pragma once

#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "data/estimate.hpp"
#include "data/label_spec.hpp"

namespace archcast::model {

/// What adapting found out about one label in one new context.
struct AddedContext {
  data::LabelSpec label;
  std::string context;
  std::size_t rows = 0;    ///< The distinct rows, outliers included.
  Indices outliers;        ///< The dataset's rows that were left out as gross errors.
  std::string most_alike;  ///< The known context whose predictions correlate best with the labels.
  double correlation = 0;
  /// The labels of the other rows, and what the rest predict for each.
  std::vector<double> left_out_labels;
  data::Estimates left_out;
};

}  // namespace archcast::model
