#pragma once

#include <optional>
#include "core/runner.hpp"
#include "io/guessing/column_roles.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"

namespace archcast::io {

/// The input as a table that has a column for each variable, with the columns that `options` name or ignore marked.
/// Nothing if it is no table of text, or has columns of architectures or layers.
std::optional<data::Frame> read_table_of_variables(const Input& input, const ReadOptions& options,
                                                   const Runner& runner);

}  // namespace archcast::io
