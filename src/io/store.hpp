#pragma once

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast {

/// The HDF5 store, whose layout docs/formats.md gives.
Database read_store(const Path& path);
void write_store(const Path& path, const Database& database);

}  // namespace archcast
