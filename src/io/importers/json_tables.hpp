#pragma once

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast::io {

/// Whether the file is named as JSON, or starts like it.
bool is_json_table(const Path& path);

/// Reads any of these as one table:
///
///   - a list of records, or one record on each line;
///   - an object of columns, as pandas writes by default;
///   - a map from architectures to accuracies, which is OFA's `acc.dict`;
///   - one subnet, as its dict or as the `net.config` of OFA's specialised networks;
///   - NSGANetV2's `iter_N.stats`.
///
/// The table is given as `labels`, whatever it holds.
data::Database read_json_table(const std::string& whole, const Path& path);

}  // namespace archcast::io
