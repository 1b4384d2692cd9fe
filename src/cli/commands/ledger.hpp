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
  Ledger(const MeasureOptions& options, measure::Machine machine, data::Table data::Database::* table,
         Strings subject_headers);

  /// The rows that are already there for this hardware. Throws a UserError if they differ in a column of `settings`, or
  /// in the processor or threads.
  data::Table earlier(std::map<std::string, std::string> settings) const;

  /// Has `time` time `count` items in blocks, and saves after each. `describe` gives an item's subject cells.
  Outcome record(std::size_t count, std::size_t known,
                 const std::function<std::vector<measure::Timing>(std::size_t first, std::size_t count)>& time,
                 const std::function<Strings(std::size_t)>& describe);

 private:
  const MeasureOptions& options_;
  measure::Machine machine_;
  OutputTable output_;
  std::string hardware_;
};

}  // namespace archcast::cli
