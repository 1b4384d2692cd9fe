#pragma once

#include <map>
#include <string>

#include "jobs/config.hpp"

namespace archcast {

/// A config's data, read, checked and split.
struct PreparedRun {
  RunConfig config;
  TrainingData data;
  std::optional<ScoreData> score;
  std::map<std::string, std::string> files;  ///< The split tables, by their names in the run folder.
  Json identity;
};

/// Throws a UserError for any fault in the config or its data. It writes nothing.
PreparedRun prepare_run(const Path& config, Strings overrides);

}  // namespace archcast
