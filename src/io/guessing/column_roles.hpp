#pragma once

// Tells which columns of a table of trials are its variables, and which are its results.

#include "io/importers/tuners/tuners.hpp"

namespace archcast::io {

/// The columns whose roles the user has named.
struct NamedRoles {
  Strings labels;  ///< If there are any, other results are left out.
  Strings variables;
};

struct ColumnRole : ColumnMeaning {
  std::size_t column = 0;
  std::string reason;  ///< Why a record is left out.
};

/// For each column but those of a task, hardware, split or state. A tuner's conventions come first. Otherwise this is a
/// guess from the column's name and values, so show it to the user. Throws a UserError that asks for the roles of
/// columns which could be either, since a result that is taken for a variable makes any model look perfect.
std::vector<ColumnRole> guess_roles(const data::Frame& table, const NamedRoles& named);

}  // namespace archcast::io
