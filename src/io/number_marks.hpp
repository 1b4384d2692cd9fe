#pragma once

#include "data/frame.hpp"

namespace archcast::io {

/// Rewrites columns of numbers that have decimal commas or marks between thousands. "1,234" is read as the rest of its
/// column or else its table suggests, and is left to fail as a number if nothing does. Semicolons suggest a decimal
/// comma. A column that holds any other text is left alone.
void unify_number_marks(data::Frame& table, bool semicolons);

}  // namespace archcast::io
