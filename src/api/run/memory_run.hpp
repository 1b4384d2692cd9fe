#pragma once

#include <map>

#include "api/run/saved_run.hpp"
#include "api/training/adaptation.hpp"

namespace archcast::api {

struct FitRequest {
  io::Input table;    ///< It takes the place of data.table.
  Path config;        ///< Empty to guess the space and the labels from the table, unless the overrides give them.
  Strings overrides;  ///< KEY=VALUE
  Runner runner;
};

/// A run that needs no folder. It never changes, so threads may share it.
struct MemoryRun : Run {
  /// The split tables and graphs, by their names in a run folder. A model file has none.
  std::map<std::string, std::string> row_files;

  static MemoryRun load(const Path& path, const Runner& runner);
  /// Unless a config or an override says otherwise, no row is held out.
  static MemoryRun fit(const FitRequest& request);
  MemoryRun adapt(const AdaptRequest& request) const;

  /// A copy whose messages name no path, for a run whose folder was only temporary.
  MemoryRun unsaved() const;

  /// With its rows parsed.
  SavedRun with_rows(const Runner& runner) const;

  /// Writes a model file if the name ends in .safetensors, and otherwise a new run folder with no TorchScript or
  /// report.
  void save(const Path& path) const;
};

}  // namespace archcast::api
