#pragma once

#include <optional>
#include <vector>

#include "data/split.hpp"
#include "jobs/inference.hpp"
#include "stats/evaluation.hpp"
#include "train/run_folder.hpp"

namespace archcast {

/// The table that a run saved, with the part that each row was in.
struct SavedSplit {
  LabelTable data;
  Split split;
};

/// The table with those of the predictor's labels that it has. Throws a UserError if it has none.
LabelTable labels_for_run(Table table, const Predictor& predictor);
SavedSplit read_saved_split(const RunFolder& folder, const Predictor& predictor);

/// Judges the predictor on `rows` of `data`, for each of its labels that they have. With `learned`, baselines fitted to
/// the same rows as the predictor stand beside it.
std::vector<Evaluation> assess(Predictor& predictor, const LabelTable& data, const Indices& rows,
                               const SavedSplit* learned, const ContextChoice& choice, std::uint64_t seed);

/// As they stand in metrics.json.
Json describe_metrics(const std::vector<Evaluation>& evaluations);

}  // namespace archcast
