#pragma once

#include "core/files.hpp"

namespace archcast::engine {

/// Names the Python whose packages are searched. Otherwise it is $ARCHCAST_PYTHON, or else `python3`.
void use_python(const Path& program);

/// The first file in a folder of an installed package whose name starts with `stem`. Empty if there is none. The
/// package is not imported.
Path find_in_python_package(const std::string& package, const Path& folder, const std::string& stem);

}  // namespace archcast::engine
