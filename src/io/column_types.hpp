#pragma once

#include "data/frame.hpp"

namespace archcast::io {

/// In a column that mostly holds numbers, makes blanks of the words that people write for none, such as "n/a".
void blank_missing_numbers(data::Frame& table);

/// For a table that was read as text: does that, and gives each column the type that all its cells can have. Those that
/// hold names stay text.
void infer_column_types(data::Frame& table);

/// Whether a column with this key holds names, even if they look like numbers.
bool holds_names(const std::string& key);

/// Its number, with or without a percent sign.
std::optional<double> number_or_percentage(const Value& cell);

}  // namespace archcast::io
