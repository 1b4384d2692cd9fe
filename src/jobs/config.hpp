#pragma once

#include "data/split.hpp"
#include "io/sources.hpp"
#include "train/predictor_training.hpp"

namespace archcast {

/// A run's config. docs/config.md describes each key.
struct RunConfig {
  std::uint64_t seed = 0;
  SpaceSpec space;
  Paths table;
  Paths tasks;
  ReadOptions read;
  std::vector<LabelSpec> labels;
  SplitOptions split;
  PredictorTraining predictor;

  std::string resolved;  ///< All of it as YAML, defaults included.
  Json identity;         ///< The settings that may not change when a run is resumed.
};

/// Throws a UserError that lists every mistake.
RunConfig read_config(const Path& file, const Strings& overrides);

}  // namespace archcast
