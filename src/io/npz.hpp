// NumPy's .npz files.
#pragma once

#include "core/files.hpp"
#include "graph/inputs.hpp"

namespace archcast::io {

/// Throws a UserError that names the file and the array if one is damaged, or holds anything but numbers. Pickled
/// objects are never unpacked.
graph::Arrays read_npz(const Path& path);

/// One array of such a file.
graph::Array parse_npy(std::string bytes);

void write_npz(const Path& path, const graph::Arrays& arrays);

}  // namespace archcast::io
