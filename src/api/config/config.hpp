#pragma once

#include "data/split.hpp"
#include "io/read_options.hpp"
#include "io/settings.hpp"
#include "io/sources.hpp"
#include "model/fit.hpp"
#include "neural/supernet/supernet_training.hpp"

namespace archcast::api {

/// What a score model learns from. `automatic` is the table if there is one.
enum class ScoreSource : std::uint8_t { automatic, space };

/// A run's config. docs/config.md describes each key.
struct RunConfig {
  space::SpaceSpec space;
  bool space_stated = false;
  io::Inputs table;
  Paths tasks;
  Paths layers;
  Paths networks;

  io::ReadOptions read;
  std::vector<data::LabelSpec> labels;
  Strings features;       ///< The keys of further columns that are known for every candidate.
  Strings task_features;  ///< The keys of the columns that describe each row's task by numbers.

  std::string step;  ///< The column of steps, if the table has a row for each step of each training.

  data::SplitOptions split;
  model::FitOptions fit;  ///< Its seed is that of the whole run.
  bool trains_predictor = true;
  bool trains_score = false;
  model::ScoreTraining score;
  ScoreSource score_source = ScoreSource::automatic;
  int score_samples = 100'000;
  std::vector<int> score_resolutions;  ///< The resolutions of those samples. Empty for the space's.
  neural::SupernetTraining supernet;   ///< If it has images, the run trains nothing else.

  std::string resolved;  ///< All of it as YAML, defaults included.
  Json identity;         ///< The settings that may not change when a run is resumed.

  bool has_profile() const { return !layers.empty() || !networks.empty(); }
};

/// A name, a map written as in a config, or a config file, run or model file that has the space.
space::SpaceSpec parse_space(const std::string& text);

/// The labels that such a file declares. There are none if the text names no file.
std::vector<data::LabelSpec> labels_beside_space(const std::string& text);
/// What stands for the space under a config's `space`.
Json space_setting(const space::SpaceSpec& spec);

/// Throws a UserError that lists every mistake. A `table` takes the place of data.table.
RunConfig read_config(const io::ConfigSources& sources, const io::Input& table = {});

/// The keys that say what a predictor learns from and how, for a config that has sections of its own besides.
RunConfig read_predictor_config(io::Settings& settings);

}  // namespace archcast::api
