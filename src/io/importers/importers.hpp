#pragma once

#include <optional>
#include <vector>

#include "core/files.hpp"
#include "core/runner.hpp"
#include "data/database.hpp"
#include "io/read_options.hpp"

namespace archcast::io {

/// A file or folder that is to be read.
struct Source {
  Path path;
  const ReadOptions& options;
  const Runner& runner;
};

/// The reader of one format.
struct Importer {
  std::string name;  ///< What users choose it by. Blank for the entry that only names files which are not read.
  bool (*recognises)(const Path& path);
  /// Gives tables whose cells the parsers of `data` check later. Gives nothing for a file that only goes with
  /// others.
  std::optional<data::Database> (*read)(const Source& source);
  /// In a folder, only the files whose names end in one of these are read.
  Strings endings;
  /// Whether it takes a folder as a whole, and not file by file.
  bool reads_folders = false;
  /// Other formats have the same endings, so in a folder it takes only the files that it recognises.
  bool shares_endings = false;
};

/// The one list of formats, in the order in which they are tried. The last is CSV, which takes any file.
const std::vector<Importer>& importers();
Strings importer_names();

}  // namespace archcast::io
