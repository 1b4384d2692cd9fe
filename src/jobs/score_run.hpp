#pragma once

#include <optional>

#include "jobs/config.hpp"
#include "jobs/outcome.hpp"

/// The score model's part in `train` and `eval`.
namespace archcast {

/// The table of architectures that a score model was given, with the part that each was in.
inline constexpr const char* score_split_name = "split-score.csv";

/// From the config's table, or samples of its space. `parts` is the split of that table, if a predictor has one.
/// Returns the text of split-score.csv too, which for samples has only the test rows.
std::pair<ScoreData, std::string> gather_score_data(const RunConfig& config, const std::vector<Part>& parts = {});

/// The loss of a score model on `table`, or if that is empty on its run's test rows. Nothing if there are no rows.
std::optional<Outcome> judge_score_model(const Path& run, const Path& table, const ComputeOptions& compute,
                                         std::uint64_t seed);

}  // namespace archcast
