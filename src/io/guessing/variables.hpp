#pragma once

#include "core/json.hpp"
#include "data/frame.hpp"
#include "io/guessing/column_roles.hpp"

namespace archcast::io {

/// The map `variables` of a space that holds every row of the table, with one variable for each of these columns. A
/// column with blanks gets a condition if another explains them, and is otherwise optional.
/// Throws a UserError that names an odd cell in a range of numbers.
Json infer_variables(const data::Frame& table, const std::vector<ColumnRole>& columns);

}  // namespace archcast::io
