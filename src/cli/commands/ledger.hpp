#pragma once

#include <functional>
#include <map>

#include "cli/commands/measure.hpp"
#include "cli/commands/output_table.hpp"
#include "measure/runtime.hpp"

namespace archcast::cli {

/// The timings in the output of a `measure` command.
class Ledger {
 public:
  /// `subject_headers` are the columns that say what was measured.
  Ledger(const MeasureOptions& options, measure::Machine machine, data::Frame data::Database::* table,
         Strings subject_headers);

  /// The rows that are already there for this hardware. Throws a UserError if they differ in a column of `settings`, or
  /// in the machine.
  data::Frame earlier(std::map<std::string, std::string> settings) const;

  /// Gives an item's table of operators.
  using Profiler = std::function<data::Frame(std::size_t item)>;

  /// Has `time` time `count` items in blocks, and saves after each. `describe` gives an item's subject cells. An item
  /// that fails gets a warning and no row. Throws a UserError if all do.
  Outcome record(std::size_t count, std::size_t known,
                 const std::function<std::vector<measure::Timing>(std::size_t first, std::size_t count)>& time,
                 const std::function<Cells(std::size_t)>& describe, const Profiler& profile = {});

 private:
  /// A block that is larger evens out more drift, and loses more if the process is killed.
  std::size_t block_size() const;

  const MeasureOptions& options_;
  measure::Machine machine_;
  Strings headers_;
  OutputTable output_;
  std::string hardware_;
};

}  // namespace archcast::cli
