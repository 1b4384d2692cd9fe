#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/config/config.hpp"
#include "api/run/rows.hpp"
#include "core/runner.hpp"
#include "data/curves.hpp"
#include "data/dataset.hpp"
#include "model/score_model.hpp"

namespace archcast::api {

/// A config's data, read, checked and split.
struct PreparedRun {
  RunConfig config;
  data::Dataset dataset;
  std::optional<model::ScoreData> score_data;
  std::vector<space::Architecture> score_test_rows;
  RunRows rows;
  Json identity;
  std::optional<data::CurveTable> curves;  ///< If the table has them. The dataset then has their ends.
};

/// Throws a UserError for any fault in the config or its data. It writes nothing. The arguments are those of
/// read_config().
PreparedRun prepare_run(io::ConfigSources sources, const Runner& runner, const io::Input& table = {});

}  // namespace archcast::api
