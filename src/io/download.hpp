#pragma once

#include <string>
#include <string_view>

namespace archcast::io {

/// In hexadecimal.
std::string sha256(std::string_view bytes);

/// Over HTTP or HTTPS, following redirects, and trying again if the connection breaks. Throws unless the file has this
/// size and SHA-256.
std::string download(const std::string& url, std::size_t size, const std::string& hash);

}  // namespace archcast::io
