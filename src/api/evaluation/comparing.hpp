#pragma once

#include "api/evaluation/evaluating.hpp"
#include "eval/paired_comparison.hpp"

namespace archcast::api {

/// How two runs predict one label.
struct LabelComparison {
  std::string label;
  std::string kind;  ///< As in eval::HeldOut.
  eval::PairedComparison comparison;
};

/// Judges both runs on the request's table, or else on held-out rows of one of them. Rows that either has learned from
/// are left out. Throws a UserError if none is left, or if the runs share no label.
std::vector<LabelComparison> compare_runs(const Run& first, const Run& second, const EvaluationRequest& request);

/// A row for each label and metric.
data::Frame table_of_comparisons(const std::vector<LabelComparison>& comparisons);

}  // namespace archcast::api
