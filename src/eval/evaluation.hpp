#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/text.hpp"
#include "eval/metrics.hpp"

namespace archcast::eval {

/// One label's held-out rows, as a model and its baselines predicted them.
struct HeldOut {
  std::string label;
  std::string context;                       ///< What `groups` are: "task", "hardware" or "none".
  std::optional<data::Direction> direction;  ///< Without one, there is no regret.
  bool logarithmic = false;
  ScoredRows model;
  std::map<std::string, std::vector<double>> baselines;
  Strings groups;                     ///< For each row.
  std::vector<std::size_t> clusters;  ///< For each row: see bootstrap().
  /// The section of metrics.json: "labels" for architectures, or "layers", "unseen_layers", "blocks" or "networks".
  std::string kind = "labels";
  std::vector<bool> outside;  ///< For each row, whether it lies outside what the model has seen. Empty if none does.
  Indices subjects;           ///< For each row of architectures, its first repeat among the dataset's subjects.
};

struct Comparison {
  std::size_t rows = 0;
  Scores model{};
  std::optional<ScoreRange> range;
  std::map<std::string, Scores> baselines;
  std::size_t outside = 0;  ///< How many of the rows lie outside what the model has seen.
};

/// With fewer rows, the share that intervals cover says too little to be stated.
inline constexpr std::size_t fewest_rows_for_coverage = 20;

struct Evaluation {
  HeldOut rows;
  Comparison overall;
  /// With several tasks or hardware: each alone, and the mean over those for which a metric is defined.
  std::map<std::string, Comparison> groups;
  std::optional<Comparison> within;
};

/// Computes the metrics of the model and its baselines, over all rows and within each group.
Evaluation score_held_out(HeldOut rows, std::uint64_t seed);

/// As it stands in metrics.json.
Json describe(const Evaluation& evaluation);
/// The content of metrics.json, but for the split.
Json describe_metrics(const std::vector<Evaluation>& evaluations);

}  // namespace archcast::eval
