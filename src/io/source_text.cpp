#include "io/source_text.hpp"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace archcast::io {
namespace {

bool is_gzip(const Path& path) { return std::filesystem::is_regular_file(path) && read_file(path, 2) == "\x1F\x8B"; }

/// It stops soon after `most` bytes.
std::string gunzip(const Path& path, std::size_t most) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  std::string bytes;
  std::string buffer(1U << 16U, '\0');
  for (int count = 1; file && count > 0 && bytes.size() <= most;) {
    count = gzread(file.get(), buffer.data(), buffer.size());
    bytes.append(buffer, 0, std::max(count, 0));
  }
  int status = Z_ERRNO;
  if (file) gzerror(file.get(), &status);
  if (status != Z_OK) fail("{}: this gzip file is cut short or damaged", path.string());
  return bytes;
}

}  // namespace

std::string read_source_text(const Path& path, std::size_t limit, const TextEncoding& encoding) {
  if (!is_gzip(path)) return read_text(path, limit, encoding);
  const std::size_t most = std::min(
      {limit, limits::file_bytes, (limits::gzip_ratio * std::filesystem::file_size(path)) + (16 * limits::mebibyte)});
  std::string bytes = gunzip(path, most);
  if (bytes.size() > most)
    fail("{}: it unpacks to over {} MiB; unpack it first", path.string(), most / limits::mebibyte);
  return with_place([&] { return path.string(); }, [&] { return decode_text(std::move(bytes), encoding); });
}

std::string read_table_text(const Path& path, const ReadOptions& options, const Runner& runner) {
  const auto warn = [&](const std::string& name) {
    runner.warn("{}: it is not in Unicode, and was read as {}; {} names another encoding (data.encoding in a config)",
                path.string(), name, option_name("encoding"));
  };
  return read_source_text(path, limits::file_bytes, {options.encoding, warn});
}

std::string peek_text(const Path& path) {
  constexpr std::size_t size = 1U << 16U;
  if (!std::filesystem::is_regular_file(path)) return {};
  std::string start = is_gzip(path) ? gunzip(path, size - 1) : read_file(path, size);
  std::erase(start, '\0');
  return start.erase(0, start.find_first_not_of(" \t\r\n\xEF\xBB\xBF\xFE\xFF"));
}

std::string inner_extension(const Path& path) { return extension(extension(path) == ".gz" ? path.stem() : path); }

}  // namespace archcast::io
