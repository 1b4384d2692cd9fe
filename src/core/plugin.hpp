// Parts of archcast that are slow to start are shared libraries, which are loaded when they are first needed.
#pragma once

#include "core/files.hpp"

namespace archcast::inline core {

/// The path of one of archcast's own libraries, or an empty one if this build lacks it.
Path find_plugin(const std::string& name);

/// Loads a library for good, and gives the address of one of its symbols. Throws a std::runtime_error with the reason
/// if either cannot be had.
void* load_symbol(const Path& library, const char* symbol);

}  // namespace archcast::inline core
