#pragma once

#include <map>

#include "analysis/study_groups.hpp"
#include "analysis/study_plan.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "data/frame.hpp"

namespace archcast::cli {

struct StudyFit {
  std::size_t group = 0;
  analysis::StudyModel model = analysis::StudyModel::xgboost;
  std::size_t size = 0;

  std::string_view model_name() const { return analysis::study_model_names[static_cast<int>(model)]; }
  /// Under which study.json keeps its result.
  std::string key() const;
};

/// The measures of error that a study reports, and the seconds that the fit took.
Json judge_fit(const analysis::StudyGroup& group, const std::vector<double>& predicted, double seconds);

/// Writes the tables and the page. `fits` are by group, model and size, and `results` has judge_fit() under each one's
/// key.
Outcome report_study(const Path& folder, const analysis::StudyData& data, const std::vector<StudyFit>& fits,
                     const Json& results);

/// The rows of one group with their features, in the order in which training sets take them.
data::Frame tabulate_samples(const analysis::StudyGroup& group);

}  // namespace archcast::cli
