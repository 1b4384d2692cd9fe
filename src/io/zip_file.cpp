#include "io/zip_file.hpp"

#include <zip.h>
#include <memory>
#include <tuple>
#include "core/error.hpp"

namespace archcast::io {

namespace {

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

}  // namespace

void for_each_zip_entry(std::string_view bytes, std::size_t most_bytes,
                        const std::function<void(const std::string&, std::string)>& use) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  const ZipArchive archive(zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) {
    zip_source_free(source);
    fail("its zip directory cannot be read; the file is cut short or damaged");
  }
  std::size_t left = most_bytes;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) fail("entry {} of its zip directory is damaged", index);
    if (entry.size > left)
      fail("{} claims {} bytes, and the whole file may unpack to only {}", excerpt(entry.name), entry.size, most_bytes);
    left -= entry.size;
    std::string content(entry.size + 1, '\0');  // Reading past the end makes libzip check the CRC.
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive.get(), index, 0), zip_fclose);
    if (!file || zip_fread(file.get(), content.data(), content.size()) != entry.size ||
        zip_fread(file.get(), &content.back(), 1) != 0)
      fail("{} inside it does not match its checksum; the file is damaged", excerpt(entry.name));
    content.pop_back();
    use(entry.name, std::move(content));
  }
}

void write_zip(const Path& path, const std::map<std::string, std::string>& entries) {
  ZipArchive archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  bool written = archive != nullptr;
  for (const auto& [name, content] : entries) {
    const zip_int64_t index = written
                                  ? zip_file_add(archive.get(), name.c_str(),
                                                 zip_source_buffer(archive.get(), content.data(), content.size(), 0), 0)
                                  : -1;
    written = index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0;
  }
  if (!written || zip_close(archive.get()) != 0) fail("{}: it cannot be written", path.string());
  std::ignore = archive.release();  // Closing has freed it.
}

}  // namespace archcast::io
