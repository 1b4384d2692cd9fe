#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/files.hpp"
#include "core/runner.hpp"
#include "data/database.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"

namespace archcast::io {

/// Reads files and folders of any format that archcast knows into one database, telling formats by content.
data::Database read_sources(const Inputs& sources, const ReadOptions& options = {}, const Runner& runner = {});

/// Throws a UserError if the database has architectures, and says that they are of another space.
void check_space(const data::Database& database, const space::SpaceSpec& space);
/// The label table of `sources`. Throws a UserError if it has no rows, or is of another space than `space`.
data::Frame read_label_table(const Inputs& sources, const space::SpaceSpec& space, ReadOptions options = {},
                             const Runner& runner = {});

/// A source's layers, or else the table that it has. A CSV file may have any columns, and its header is found by
/// `label`.
data::Frame read_any_table(const Path& source, const std::string& label, const ReadOptions& options,
                           const Runner& runner);

/// The file's stem, without the "bylabel" of DiffusionNAG's files.
std::string task_name_of(const Path& file);
/// Feature files, or folders of them, each as a task.
data::ClassFeatures read_task_features(const Paths& sources);

/// The feature file that a row's task names, relative to the row's table, if there is such a file.
std::optional<Path> task_file(const data::Frame& table, std::size_t row, const std::string& task);

}  // namespace archcast::io
