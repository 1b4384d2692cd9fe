#pragma once

#include "io/importers/importers.hpp"

namespace archcast::io {

/// Puts a table of any file format under the kind that its columns show: labels, layers, blocks, networks or operators.
std::optional<data::Database> import_table(data::Frame table, const Source& source);

/// The same for CSV, or for a list with one architecture on each line.
std::optional<data::Database> import_csv(const Source& source);

}  // namespace archcast::io
