#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/label_spec.hpp"
#include "data/table.hpp"
#include "space/space.hpp"

namespace archcast {

/// What a row of a label table is about.
struct Subject {
  Architecture architecture;
  std::string task;
  std::string classes;  ///< In name order, separated by spaces.
  std::string hardware;

  /// A task that has no name goes by its classes.
  const std::string& task_name() const { return task.empty() ? classes : task; }
  /// The task or hardware that a label of this row was measured in.
  const std::string& context(Context per) const;

  auto operator<=>(const Subject&) const = default;
};

/// Parses the columns that say what each row is about. A resolution that no column or dict states is left at 0.
std::vector<Subject> parse_subjects(const Table& table, const Space& space);

/// The resolution for rows that state none: the only one stated, else the space's default.
int usual_resolution(const std::vector<Subject>& subjects, const Space& space);
void fill_resolutions(std::vector<Subject>& subjects, int resolution);

/// The mean of the repeated measurements of one subject.
struct Observation {
  std::size_t row;  ///< The first of them.
  double value;
  int repeats;
};

/// A label table whose every cell has been checked.
struct LabelTable {
  Table table;
  std::vector<Subject> subjects;
  std::vector<LabelSpec> labels;
  std::vector<std::vector<double>> values;  ///< [label][row]

  /// With no `wanted`, takes whichever of accuracy and latency_ms have been measured.
  LabelTable(Table source, const Space& space, std::vector<LabelSpec> wanted = {});

  void remove_label(const std::string& name);

  Indices all_rows() const;
  /// The label's measurements among `rows`, by task or hardware, with repeats averaged.
  std::map<std::string, std::vector<Observation>> observations(std::size_t label, const Indices& rows) const;
  /// The table with keys for headers, canonical strings for architectures, and plain numbers for labels.
  Table canonical(const Space& space) const;
};

/// Joins rows that agree in `identity` columns. Other numbers are averaged, other text is kept where it agrees, and a
/// `repeats` column counts the rows. A table with no repeats is returned as it is.
Table pool_repeats(const Table& table, const Strings& identity);

/// The columns of a label table that say what was measured.
const Strings& subject_columns();

}  // namespace archcast
