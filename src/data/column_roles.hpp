// Tells which columns of a table of trials are its variables, and which are its results.
#pragma once

#include "data/frame.hpp"

namespace archcast::data {

struct ColumnRoles {
  Indices variables;
  Indices results;
  /// Results that are not what the tuner optimised, such as Optuna's user attributes.
  Indices side_results;
  /// The header of each other column, with the reason. Those of a task, hardware, split or state are not listed.
  std::vector<std::pair<std::string, std::string>> left_out;
};

/// Optuna's headers say what each column is. In any other table this is a guess, from the column's name, its values and
/// its place, so show it to the user. The columns of the known `labels` are results.
ColumnRoles guess_roles(const Frame& table, const Strings& labels = {});

/// Whether the table has the headers of Optuna's `trials_dataframe()`.
bool is_optuna_table(const Frame& table);

}  // namespace archcast::data
