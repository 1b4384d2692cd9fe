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
  Indices outliers;        ///< The dataset's rows that can be explained only as accidents.
  std::string most_alike;  ///< The known context whose predictions correlate best with the labels.
  double correlation = 0;
  /// The labels but for accidents, and what the other rows predict for each.
  std::vector<double> left_out_labels;
  data::Estimates left_out;
};

}  // namespace archcast::model
