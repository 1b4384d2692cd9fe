#pragma once

#include <string>

#include "core/files.hpp"

namespace archcast::io {

/// As read_text(), but a file that gzip packed is unpacked first.
std::string read_source_text(const Path& path, std::size_t limit = std::string::npos - 1);

/// The first bytes of a file, unpacked in the same way, and without NULs, a BOM or leading white space. So ASCII reads
/// alike in UTF-8 and UTF-16. It is blank for anything but a regular file, which could not be read twice.
std::string peek_text(const Path& path);

/// The extension before any ".gz".
std::string inner_extension(const Path& path);

}  // namespace archcast::io
