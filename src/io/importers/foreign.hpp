#pragma once

#include <string>

#include "core/files.hpp"

namespace archcast::io {

/// What a file of a format that archcast does not read seems to be, and what to do with it. Blank for any other file.
std::string describe_foreign_file(const Path& path);

}  // namespace archcast::io
