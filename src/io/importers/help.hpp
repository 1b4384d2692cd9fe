#pragma once

#include "core/files.hpp"
#include "data/frame.hpp"

namespace archcast::io {

/// Whether `path` is one of HELP's folders (Lee et al., 2021), its `latency` folder, or a file in that.
bool is_help_data(const Path& path);
/// A row for each hardware and architecture, in the files' order. `index` is the architecture's place in that order.
data::Frame read_help(const Path& path);

}  // namespace archcast::io
