#pragma once

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast::cli {

/// The output of a `measure` command: a CSV file, or one table of a store. It grows by whole blocks of rows, each saved
/// in one step, and other processes are kept out of it.
class OutputTable {
 public:
  /// Reads what is there. Throws a UserError if a CSV file lacks one of `headers`.
  OutputTable(Path path, data::Frame data::Database::* table, Strings headers);

  const Path& path() const { return path_; }
  const Strings& headers() const { return headers_; }
  const data::Frame& rows() const { return table_; }
  /// A store has a table for operators. Those of a CSV file go into another beside it.
  Path operators_path() const;
  void save(const data::Frame& more, const data::Frame& operators = {});

 private:
  Path path_;
  Lock lock_;
  bool is_store_;
  data::Database database_;
  data::Frame& table_;
  Strings headers_;
};

}  // namespace archcast::cli
