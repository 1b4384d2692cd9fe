#pragma once

#include "data/frame.hpp"
#include "io/read_options.hpp"

namespace archcast::io {

/// The keys by which a table's header row is found.
Strings header_anchors(const ReadOptions& options);

/// Gives columns archcast's names and units: by the user's mapping, by the headers of public tables, and by a unit in
/// the header, as in `latency_us`.
void standardise_columns(data::Frame& table, const ReadOptions& options);

/// Throws a UserError if the table has a column such as `time`, whose unit is not known, in place of archcast's.
void refuse_unclear_units(const data::Frame& table);

/// Marks the column with this header, or a tuner's variable of this name, as one to ignore. False if there is none.
bool ignore_column(data::Frame& table, const std::string& name);

}  // namespace archcast::io
