#pragma once

#include "core/json.hpp"
#include "data/frame.hpp"

namespace archcast::data {

/// The map `variables` of a space that holds every row of the table, with one variable for each of these columns. A
/// column with blanks gets a condition if another explains them, and is otherwise optional.
Json infer_variables(const Frame& table, const Indices& columns);

}  // namespace archcast::data
