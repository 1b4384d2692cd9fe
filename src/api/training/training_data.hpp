#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/config/config.hpp"
#include "core/runner.hpp"
#include "data/dataset.hpp"
#include "model/score_model.hpp"

namespace archcast::api {

/// A config's data, read, checked and split.
struct PreparedRun {
  RunConfig config;
  data::Dataset dataset;
  std::optional<model::ScoreData> score_data;
  std::vector<space::Architecture> score_test_rows;
  std::map<std::string, std::string> files;  ///< The split tables, by their names in the run folder.
  Json identity;
};

/// Throws a UserError for any fault in the config or its data. It writes nothing. The arguments are those of
/// read_config().
PreparedRun prepare_run(const Path& config, Strings overrides, const Runner& runner, const io::Input& table = {});

/// The architectures and the single layers that a study's config names, with no split.
data::Dataset read_study_data(const RunConfig& config, const Runner& runner);

}  // namespace archcast::api
