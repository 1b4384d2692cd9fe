#pragma once

#include <map>
#include <string>

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast::io {

/// Whether the file is YAML, or JSON with the keys of blocks.
bool is_lookup_table(const Path& path);

/// One of OFA's `<resolution>_lookup_table.yaml` files, whose folder names the hardware, or NSGANetV2's table.
data::Database read_lookup_table(const Path& path, bool skip_broken);

/// A block's time in milliseconds.
struct BlockTime {
  double mean = 0;
  double deviation = 0;
  long count = 0;  ///< How many measurements it rests on. 0 for a prediction.
};
/// By the blocks' keys.
using LookupTable = std::map<std::string, BlockTime>;

/// As OFA's `LatencyTable` reads it.
std::string format_lookup_table(const LookupTable& table);

}  // namespace archcast::io
