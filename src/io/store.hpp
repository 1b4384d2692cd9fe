#pragma once

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast::io {

/// The HDF5 store, whose layout docs/formats.md gives.
data::Database read_store(const Path& path);
void write_store(const Path& path, const data::Database& database);

}  // namespace archcast::io
