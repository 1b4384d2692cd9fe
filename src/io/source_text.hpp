#pragma once

#include <string>

#include "core/files.hpp"
#include "core/runner.hpp"
#include "io/read_options.hpp"

namespace archcast::io {

/// As read_text(), but a file that gzip packed is unpacked first.
std::string read_source_text(const Path& path, std::size_t limit = std::string::npos - 1,
                             const TextEncoding& encoding = {});

/// The same for a user's table. It says so if it had to guess the encoding.
std::string read_table_text(const Path& path, const ReadOptions& options, const Runner& runner);

/// The first bytes of a file, unpacked in the same way, and without NULs, a BOM or leading white space. So ASCII reads
/// alike in UTF-8 and UTF-16. It is blank for anything but a regular file, which could not be read twice.
std::string peek_text(const Path& path);

/// The extension before any ".gz".
std::string inner_extension(const Path& path);

}  // namespace archcast::io
