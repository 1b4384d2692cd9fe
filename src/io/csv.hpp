#pragma once

#include <string>
#include <string_view>

#include "core/files.hpp"
#include "data/frame.hpp"

namespace archcast::io {

/// Reads a table as people save it: any of the encodings of decode_text(), commas, semicolons or tabs, decimal commas,
/// empty rows, titles above the header, units below it, and totals at the foot.
/// The header is the first row with one of the `anchors` as a column key.
/// With no anchors, it is the first of the widest rows that hold no number.
/// Numbers come out with a decimal point. Columns with no name, such as pandas' index, are dropped.
data::Frame parse_csv(std::string_view text, const std::string& source, const Strings& anchors);
data::Frame read_csv(const Path& path, const Strings& anchors);

/// Text that a spreadsheet would run as a formula gets a leading apostrophe, which parse_csv() takes off again.
std::string format_csv(const data::Frame& table, char delimiter = ',');

/// With tabs if the name ends in ".tsv".
void write_csv(const Path& path, const data::Frame& table);

}  // namespace archcast::io
