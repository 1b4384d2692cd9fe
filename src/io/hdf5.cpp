#include "io/hdf5.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include <hdf5.h>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace archcast::io {
namespace {

struct InMemory {
  static void apply(hid_t properties) { H5Pset_fapl_core(properties, 1U << 20U, false); }
};

/// HDF5 holds an exclusive lock on a file that is open for writing.
bool is_locked(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool locked = ::flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  ::close(descriptor);
  return locked;
}

}  // namespace

void write_hdf5(const Path& path, const std::string& format, int version,
                const std::function<void(HighFive::File&)>& fill) {
  HighFive::FileAccessProps in_memory;
  in_memory.add(InMemory{});
  HighFive::File file("archcast-in-memory", HighFive::File::Truncate, in_memory);
  file.createAttribute("format", format);
  file.createAttribute("version", version);
  fill(file);
  file.flush();
  const auto size = H5Fget_file_image(file.getId(), nullptr, 0);
  std::string image(std::max<ssize_t>(size, 0), '\0');
  if (size <= 0 || H5Fget_file_image(file.getId(), image.data(), image.size()) != size) {
    throw std::runtime_error(path.string() + ": HDF5 could not build the file");
  }
  write_file(path, image);
}

void read_hdf5(const Path& path, const std::string& what, int newest,
               const std::function<void(const HighFive::File&)>& use) {
  read_file(path, 1);  // for a plain message if it is not there
  const HighFive::SilenceHDF5 silence;
  try {
    const HighFive::File file(path.string(), HighFive::File::ReadOnly);
    if (file.hasAttribute("version"))
      check_version(path.string(), what, file.getAttribute("version").read<long>(), newest);
    with_place([&] { return path.string(); }, [&] { use(file); });
  } catch (const HighFive::Exception& error) {
    if (is_locked(path))
      fail("{}: another program has this {} locked for writing; close it there, and try again", path.string(), what);
    fail("{}: the {} is cut short or damaged ({})", path.string(), what, error.what());
  }
}

HighFive::DataSet open_dataset(const HighFive::Group& group, const std::string& name) {
  auto dataset = group.getDataSet(name);
  constexpr double best_packing = 1100;  // deflate's is 1,032 to 1
  double bytes = dataset.getDataType().getSize();
  for (const std::size_t side : dataset.getDimensions()) {
    bytes *= side;
    if (side > limits::stored_rows) fail("{} has over {} rows", dataset.getPath(), limits::stored_rows);
  }
  const double held = std::min<double>(dataset.getStorageSize(), group.getFile().getFileSize());
  if (bytes > (best_packing * held) + 1e4) fail("{} claims more than it holds", dataset.getPath());
  if (bytes > limits::file_bytes)
    fail("{} unpacks to over {} MiB", dataset.getPath(), limits::file_bytes / limits::mebibyte);
  return dataset;
}

}  // namespace archcast::io
