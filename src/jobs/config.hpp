#pragma once

#include "data/split.hpp"
#include "io/sources.hpp"
#include "train/predictor_training.hpp"
#include "train/score_training.hpp"
#include "train/supernet_training.hpp"

namespace archcast {

/// What predicts the latency of architectures. `automatic` is the layer model if there are layers to learn from.
enum class LatencyModel : std::uint8_t { automatic, layers };

/// What a score model learns from. `automatic` is the table if there is one.
enum class ScoreSource : std::uint8_t { automatic, space };

/// A run's config. docs/config.md describes each key.
struct RunConfig {
  std::uint64_t seed = 0;
  SpaceSpec space;
  bool space_stated = false;
  Paths table;
  Paths tasks;
  Paths layers;
  Paths networks;
  Batches batches;
  ReadOptions read;
  std::vector<LabelSpec> labels;
  SplitOptions split;
  PredictorTraining predictor;
  LatencyModel latency = LatencyModel::automatic;
  LayerTraining layer_model;
  bool trains_predictor = true;
  bool trains_score = false;
  ScoreTraining score;
  ScoreSource score_source = ScoreSource::automatic;
  int score_samples = 100'000;
  std::vector<int> score_resolutions;  ///< Of the samples. Empty for the space's.
  SupernetTraining supernet;           ///< If it has images, the run trains nothing else.

  std::string resolved;  ///< All of it as YAML, defaults included.
  Json identity;         ///< The settings that may not change when a run is resumed.

  bool has_profile() const { return !layers.empty() || !networks.empty(); }
};

enum class StudyModel : std::uint8_t { xgboost, extra_trees, decision_tree, linear, knn, svr, mlp, archcast };
inline constexpr std::array<std::string_view, 8> study_model_names{
    "xgboost", "extra_trees", "decision_tree", "linear", "knn", "svr", "mlp", "archcast"};

struct StudyConfig {
  RunConfig run;  ///< The data, and the settings of archcast's own models.
  std::vector<StudyModel> models;
  bool costs = true;  ///< Log labels with cost features, or else both raw.
  int size_count = 25;
  std::vector<int> sizes;  ///< If given, instead of that many in equal ratios.
  double test = 0.2;
  Strings workloads;  ///< Empty for all.
};

/// A name, a chain written as in a config, or a config file that has the space.
SpaceSpec parse_space(const std::string& text);

/// Throws a UserError that lists every mistake.
RunConfig read_config(const Path& file, const Strings& overrides);

StudyConfig read_study_config(const Path& file, const Strings& overrides);

}  // namespace archcast
