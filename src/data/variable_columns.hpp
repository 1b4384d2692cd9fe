// The columns of a table that hold a space's variables, or an architecture's known features.
#pragma once

#include "core/runner.hpp"
#include "data/context.hpp"
#include "data/frame.hpp"
#include "space/space.hpp"

namespace archcast::data {

/// Optuna puts this before each variable's name. Readers give every variable's column such a key, so that one called
/// `batch_size` or `arch` is not taken for anything else.
inline constexpr std::string_view variable_prefix = "params_";

inline std::string variable_key(const std::string& name) { return std::string(variable_prefix) + column_key(name); }

/// The column with the variable's key, or else with its plain name.
Frame::Column find_variable(const Frame& table, const std::string& name);

/// Reads the variables that have columns of their own from a table.
class VariableColumns {
 public:
  /// Throws a UserError if a variable that cannot be blank has no column.
  VariableColumns(const Frame& table, const space::Space& space);

  /// Throws a UserError that names the row.
  space::Architecture read(std::size_t row) const;
  /// Of every row. It warns of values that are passed over, because their variable's condition does not hold.
  std::vector<space::Architecture> read_all(const Runner& runner) const;

  /// Whether the row is a point of the space, with no value that is passed over.
  bool holds(std::size_t row) const;
  /// The first column of this row with a number beyond its variable's range, or with none of its choices.
  Frame::Column beyond_space(std::size_t row) const;

 private:
  const Frame& table_;
  const space::Space& space_;
  std::vector<Frame::Column> columns_;
};

/// Adds the table's columns of these names to the known features of its subjects. Throws a UserError for a blank.
void read_known_features(const Frame& table, const Strings& names, std::vector<Subject>& subjects);

}  // namespace archcast::data
