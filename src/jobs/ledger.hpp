#pragma once

#include <functional>
#include <map>

#include "data/database.hpp"
#include "jobs/measure.hpp"

namespace archcast {

/// The output of a `measure` command: a CSV file, or one table of a store. It grows by whole blocks of rows, each saved
/// in one step, and other processes are kept out of it.
class Ledger {
 public:
  /// `subject_headers` are the columns that say what was measured.
  Ledger(const MeasureOptions& options, Table Database::* table, Strings subject_headers);

  /// The rows that are already there for this hardware. Throws a UserError if they differ in a column of `settings`, or
  /// in the processor or threads.
  Table earlier(std::map<std::string, std::string> settings) const;

  /// Has `time` time `count` items in blocks, and saves after each. `describe` gives an item's subject cells.
  Outcome record(std::size_t count, std::size_t known,
                 const std::function<std::vector<Timing>(std::size_t first, std::size_t count)>& time,
                 const std::function<Strings(std::size_t)>& describe);

 private:
  void save(const Table& rows);

  const MeasureOptions& options_;
  Machine machine_;
  Lock lock_;
  bool is_store_;
  Database database_;
  Table& table_;
  Strings headers_;
  std::string hardware_;
};

}  // namespace archcast
