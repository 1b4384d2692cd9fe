#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast {

struct ReadOptions {
  std::map<std::string, std::string> columns;  ///< archcast's name for a column, and the header that it has instead
  std::map<std::string, std::string> usual_columns;  ///< The same, but used only where a table needs them.
  std::map<std::string, double> scale;               ///< Factors that bring columns to archcast's units.
  Strings hardware;                                  ///< If any are named, rows of other hardware are left out.
  bool convert_units = true;                         ///< A column such as latency_us gives latency_ms.
  bool skip_broken = false;  ///< Broken records are named and left out, instead of stopping the reading.
};

/// Reads files and folders of any format that archcast knows into one database, telling formats by content.
Database read_sources(const Paths& sources, const ReadOptions& options = {});

/// Throws a UserError if the database has architectures, and says that they are of another space.
void check_space(const Database& database, const SpaceSpec& space);
/// The label table of `sources`. Throws a UserError if it has no rows, or is of another space than `space`.
Table read_label_table(const Paths& sources, const SpaceSpec& space, const ReadOptions& options = {});

/// A source's layers, or else the table that it has. A CSV file may have any columns, and its header is found by
/// `label`.
Table read_any_table(const Path& source, const std::string& label, const ReadOptions& options);

/// The file's stem, without the "bylabel" of DiffusionNAG's files.
std::string task_name_of(const Path& file);
/// Feature files, or folders of them, each as a task.
ClassFeatures read_task_features(const Paths& sources);

}  // namespace archcast
