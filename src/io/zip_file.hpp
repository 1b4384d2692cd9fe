#pragma once

#include <functional>
#include <map>
#include "core/files.hpp"

namespace archcast::io {

/// Calls `use` with the name and the content of each entry of a zip file. Throws a UserError if it is damaged, or
/// unpacks to over `most_bytes`.
void for_each_zip_entry(std::string_view bytes, std::size_t most_bytes,
                        const std::function<void(const std::string&, std::string)>& use);

/// Writes a zip file of these entries, with no compression.
void write_zip(const Path& path, const std::map<std::string, std::string>& entries);

}  // namespace archcast::io
