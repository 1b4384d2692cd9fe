#include "io/importers/help.hpp"

#include <cmath>

#include "core/error.hpp"
#include "io/torch_file.hpp"

namespace archcast::io {
namespace {

namespace fs = std::filesystem;

/// The list of architectures that belongs to `path`, or an empty path.
Path architecture_file(const Path& path) {
  Path folder = fs::is_directory(path) ? path / "" : path;
  folder = folder.parent_path();
  if (fs::absolute(folder / ".").lexically_normal().parent_path().filename() == "latency") {
    folder = (folder / "..").lexically_normal();
  } else if (!fs::is_directory(path / "latency")) {
    return {};
  }
  for (const char* name : {"ofa_archs.pt", "str_arch2idx.pt"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  return {};
}

Strings read_architectures(const Path& path) {
  const TorchFile file(path);
  return with_place([&] { return path.string(); },
                    [&] {
                      Strings architectures;
                      if (path.filename() == "ofa_archs.pt") {
                        for (const PyValue* dict : file.root().at("arch").items)
                          architectures.push_back(dump(file.json(*dict), -1));
                        return architectures;
                      }
                      architectures.resize(file.root().items.size() / 2);
                      for (std::size_t entry = 0; entry < architectures.size(); ++entry) {
                        const double index = file.number(file.root().item((2 * entry) + 1));
                        if (!(index >= 0 && index < architectures.size()))
                          fail("entry {} has the index {}, which is out of range", entry, index);
                        architectures[static_cast<std::size_t>(index)] = file.root().item(2 * entry).text;
                      }
                      return architectures;
                    });
}

}  // namespace

bool is_help_data(const Path& path) {
  return (fs::is_directory(path) || extension(path) == ".pt") && !architecture_file(path).empty();
}

data::Frame read_help(const Path& path) {
  const Path list = architecture_file(path);
  if (list.empty())
    fail("{}: this is not one of HELP's folders, which have a list of architectures beside a latency folder",
         path.string());
  const Strings architectures = read_architectures(list);
  data::Frame all;
  for (const Path& source : fs::is_directory(path) ? list_folder(list.parent_path() / "latency") : Paths{path}) {
    if (extension(source) != ".pt") continue;
    const TorchFile file(source);
    const auto times = with_place([&] { return source.string(); }, [&] { return file.array(file.root()).values; });
    if (times.size() != architectures.size()) {
      fail("{}: it has {} latencies for the {} architectures of {}", source.string(), times.size(),
           architectures.size(), list.string());
    }
    data::Frame table({"arch", "hardware", "latency_ms", "index"}, source.string(), "entry");
    for (std::size_t row = 0; row < times.size(); ++row) {
      table.add_row({architectures[row], source.stem().string(), fmt::format("{}", times[row]), std::to_string(row)});
    }
    all.append(table);
  }
  if (all.empty()) fail("{}: its latency folder has no .pt files", path.string());
  return all;
}

}  // namespace archcast::io
