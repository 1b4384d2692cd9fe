#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>
#include "core/text.hpp"

namespace archcast::inline core {

using Path = std::filesystem::path;
using Paths = std::vector<Path>;

/// The file's bytes, `most` of them at most. Throws a UserError if it cannot be read, or is past the limits.
std::string read_file(const Path& path, std::size_t most = std::string::npos);
/// The file as decode_text() gives it. Throws a UserError if it has over `limit` bytes.
std::string read_text(const Path& path, std::size_t limit = std::string::npos - 1, const TextEncoding& encoding = {});

/// Has `write` fill a temporary file, which then replaces `path` in one step. Makes missing folders.
void write_atomically(const Path& path, const std::function<void(const Path&)>& write);
void write_file(const Path& path, std::string_view bytes);

/// The same for a folder, which must be new or empty.
void write_folder_atomically(const Path& path, const std::function<void(const Path&)>& write);

/// Fails now if write_folder_atomically() would.
void check_new_folder(const Path& path);
/// Fails now, before any long work, if `output` cannot be written or would replace one of `inputs`.
void check_output(const Path& output, const Paths& inputs = {});

/// The folder of the program or library that holds this code.
Path code_folder();

/// `path`, or if that is missing and starts with configs, datasets or models, the one that came with archcast.
Path find_shipped(const Path& path);

/// A folder's entries in name order, without hidden ones.
Paths list_folder(const Path& folder);
/// In lower case, with the dot.
std::string extension(const Path& path);

/// A new folder among the system's temporary files, which is removed with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const Path& path() const { return path_; }

 private:
  Path path_;
};

/// Keeps other archcast processes from changing a folder or file. The system releases it if the process dies,
/// and the next holder removes what that one had half-written.
class Lock {
 public:
  explicit Lock(const Path& path);
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  int descriptor_;
  Path side_file_;  ///< A file is replaced by renaming, so it is locked through another beside it.
};

}  // namespace archcast::inline core
