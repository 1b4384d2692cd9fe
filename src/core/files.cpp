#include "core/files.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace archcast::inline core {
namespace {

namespace fs = std::filesystem;

Path folder_of(const Path& path) { return fs::absolute(path).parent_path(); }

Path hidden_beside(const Path& path, std::string_view suffix) {
  return folder_of(path) / fmt::format(".{}.{}", path.filename().string(), suffix);
}

[[noreturn]] void cannot_write(const Path& path) {
  throw std::runtime_error(fmt::format("{}: cannot write: {}", path.string(), std::strerror(errno)));
}

[[noreturn]] void too_large(const Path& path, std::size_t limit) {
  fail("{}: it is over the limit of {:g} MiB", path.string(), 1.0 * limit / limits::mebibyte);
}

/// Removes what killed processes had half-written in `folder`, for the file `name` or, if that is blank, for any.
void remove_partials(const Path& folder, const std::string& name) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const Path written = entry.path().stem().stem();
    const std::string process = entry.path().stem().extension();
    if (entry.path().extension() == ".partial" && process.size() > 1 && parse_integer(process.substr(1)) &&
        written.string().starts_with('.') && (name.empty() || written == '.' + name))
      fs::remove_all(entry.path(), ignored);
  }
}

bool flush_to_disk(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool flushed = descriptor >= 0 && ::fsync(descriptor) == 0;
  if (descriptor >= 0) ::close(descriptor);
  return flushed;
}

}  // namespace

std::string read_file(const Path& path, std::size_t most) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("{}: cannot read: {}", path.string(), std::strerror(errno));
  if (fs::is_directory(path)) fail("{}: this is a folder, and a file is needed", path.string());
  const bool regular = fs::is_regular_file(path);
  const std::size_t limit = regular ? limits::file_bytes : limits::piped_bytes;
  const std::size_t expected = regular ? std::min<std::size_t>(fs::file_size(path), most) : 0;
  if (expected > limit) too_large(path, limit);
  std::string bytes;
  bytes.reserve(expected);
  std::string buffer(std::min<std::size_t>(most, 1U << 16U), '\0');
  while (file && bytes.size() < most) {
    file.read(buffer.data(), std::min(buffer.size(), most - bytes.size()));
    if (bytes.size() + file.gcount() > limit) too_large(path, limit);
    bytes.append(buffer, 0, file.gcount());
  }
  if (file.bad()) fail("{}: cannot read: {}", path.string(), std::strerror(errno));
  return bytes;
}

std::string read_text(const Path& path, std::size_t limit, const TextEncoding& encoding) {
  std::string bytes = read_file(path, limit + 1);
  if (bytes.size() > limit) too_large(path, limit);
  return with_place([&] { return path.string(); }, [&] { return decode_text(std::move(bytes), encoding); });
}

void write_atomically(const Path& path, const std::function<void(const Path&)>& write) {
  check_output(path);
  if (fs::exists(path) && !fs::is_regular_file(path)) return write(path);  // such as /dev/stdout
  const Path target = fs::weakly_canonical(fs::absolute(path));            // a link stays a link
  fs::create_directories(folder_of(target));
  const Path temporary = hidden_beside(target, fmt::format("{}.partial", ::getpid()));
  try {
    write(temporary);
    if (!flush_to_disk(temporary) || ::rename(temporary.c_str(), target.c_str()) != 0) cannot_write(path);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
  flush_to_disk(folder_of(target));
}

void write_file(const Path& path, std::string_view bytes) {
  write_atomically(path, [&](const Path& temporary) {
    std::ofstream file(temporary, std::ios::binary);
    file << bytes;
    file.close();
    if (!file) cannot_write(path);
  });
}

void write_folder_atomically(const Path& path, const std::function<void(const Path&)>& write) {
  const Path target = (fs::weakly_canonical(fs::absolute(path)) / "").parent_path();
  const Lock lock(target);
  check_new_folder(path);
  remove_partials(folder_of(target), target.filename());
  const Path temporary = hidden_beside(target, fmt::format("{}.partial", ::getpid()));
  fs::create_directories(temporary);
  try {
    write(temporary);
    if (::rename(temporary.c_str(), target.c_str()) != 0) cannot_write(path);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(temporary, ignored);
    throw;
  }
  flush_to_disk(folder_of(target));
}

void check_new_folder(const Path& path) {
  if (fs::exists(path) && !(fs::is_directory(path) && fs::is_empty(path)))
    fail("{}: it already holds something; name a new or empty folder", path.string());
  check_output(path / "file");
}

Path code_folder() {
  Dl_info place{};
  link_map* object = nullptr;
  ::dladdr1(reinterpret_cast<void*>(&code_folder), &place, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool library = object != nullptr && *object->l_name != 0;
  std::error_code ignored;
  return fs::canonical(library ? object->l_name : "/proc/self/exe", ignored).parent_path();
}

Path find_shipped(const Path& path) {
  std::error_code error;
  if (path.empty() || fs::exists(path, error) || !position({"configs", "datasets", "models"}, path.begin()->string()))
    return path;
  const Path beside = code_folder();
  for (const char* share : {"../share/archcast", "share"}) {  // installed, and in a build folder
    if (fs::exists(beside / share / path, error)) return fs::canonical(beside / share / path);
  }
  return path;
}

void check_output(const Path& output, const Paths& inputs) {
  std::error_code ignored;
  if (output.empty()) fail("the name of the output is empty");
  if (output == "-") return;  // Standard output replaces no file.
  if (fs::is_directory(output, ignored)) fail("{}: this is a folder; name a file to write", output.string());
  for (const auto& input : inputs) {
    if (fs::equivalent(input, output, ignored)) fail("{}: this is also an input; name another output", output.string());
  }
  if (fs::exists(output, ignored) && !fs::is_regular_file(output, ignored)) return;
  Path folder = folder_of(output);
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (!fs::is_directory(folder, ignored)) fail("{}: {} is not a folder", output.string(), folder.string());
  if (::access(folder.c_str(), W_OK) != 0) fail("{}: cannot write: {}", output.string(), std::strerror(errno));
}

Paths list_folder(const Path& folder) {
  std::error_code error;
  Paths entries;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  if (error) fail("{}: cannot read the folder: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

std::string extension(const Path& path) { return lower(path.extension().string()); }

TemporaryFolder::TemporaryFolder() {
  std::string name = (std::filesystem::temp_directory_path() / "archcast-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Lock::Lock(const Path& path) {
  if (!fs::is_directory(path)) {
    check_output(path);
    fs::create_directories(folder_of(path));
    side_file_ = hidden_beside(path, "lock");
  }
  const Path& locked = side_file_.empty() ? path : side_file_;
  descriptor_ = ::open(locked.c_str(), O_RDONLY | O_CLOEXEC | (side_file_.empty() ? 0 : O_CREAT), 0666);
  if (descriptor_ < 0) cannot_write(path);
  // With no links left, the holder removed the file between our opening and locking it.
  struct stat status{};
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 || ::fstat(descriptor_, &status) != 0 || status.st_nlink == 0) {
    ::close(descriptor_);
    fail("{}: another archcast process is writing to it; wait until that ends", path.string());
  }
  side_file_.empty() ? remove_partials(path, "") : remove_partials(folder_of(path), path.filename());
}

Lock::~Lock() {
  if (!side_file_.empty()) ::unlink(side_file_.c_str());
  ::close(descriptor_);
}

}  // namespace archcast::inline core
