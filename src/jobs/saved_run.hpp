#pragma once

#include <optional>

#include "jobs/assessment.hpp"
#include "jobs/outcome.hpp"
#include "jobs/profile_assessment.hpp"

namespace archcast {

/// A run as it stands on disk: its export, and if it is a folder, the rows that it learned from and held out.
struct SavedRun {
  Path path;
  ComputeOptions compute;
  Predictor predictor;
  std::optional<RunFolder> folder;
  std::optional<SavedSplit> table;
  std::optional<SavedProfile> profile;

  SavedRun(const Path& run, ComputeOptions options);

  /// On the held-out rows of all its tables.
  std::vector<Evaluation> judge(const ContextChoice& choice, std::uint64_t seed);
  /// The content of metrics.json.
  Json metrics(const std::vector<Evaluation>& evaluations) const;
  /// Judges the run, and writes metrics.json and report.html. `facts` go at the top of the report.
  Outcome conclude(Strings facts, std::uint64_t seed);
};

/// The same for a run that has only a score model.
Outcome conclude_score_run(const RunFolder& folder, const ComputeOptions& compute, std::uint64_t seed);

}  // namespace archcast
