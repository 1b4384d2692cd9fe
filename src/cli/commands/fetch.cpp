#include <algorithm>
#include <cstdlib>
#include <map>

#include "cli/command.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "io/download.hpp"

namespace archcast::cli {
namespace {

struct FetchOptions {
  Strings names;   ///< None lists the catalogue.
  Path out;        ///< Empty for $ARCHCAST_DATA.
  Path catalogue;  ///< Empty for the one that came with archcast.
};

struct Source {
  std::string holds, licence, citation, url;
  std::map<std::string, std::pair<std::size_t, std::string>> files;  ///< Each one's size and SHA-256.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Source, holds, licence, citation, url, files)

std::map<std::string, Source> read_catalogue(const Path& file) {
  try {
    const Json content = parse_json(read_text(file));
    check_version(file.string(), "catalogue", content.at("version").get<long>(), 1);
    auto sources = content.at("sources").get<std::map<std::string, Source>>();
    for (const auto& [name, source] : sources) {
      for (const auto& entry : source.files) {
        const Path path = Path(name) / entry.first;
        if (path.is_absolute() || std::ranges::count(path, "..") > 0)
          fail("{}: {} lies outside its folder", file.string(), excerpt(path.string()));
      }
    }
    return sources;
  } catch (const Json::exception& error) {
    fail("{}: this is not a catalogue: {}", file.string(), error.what());
  }
}

/// Returns how many files it downloaded.
std::size_t fetch_source(const Source& source, const Path& folder) {
  Progress progress(console_runner(), "downloading", source.files.size());
  std::size_t fetched = 0;
  for (const auto& [name, expected] : source.files) {
    const Path file = folder / name;
    check_output(file);
    if (!std::filesystem::exists(file)) {
      write_file(file, io::download(source.url + name, expected.first, expected.second));
      ++fetched;
    } else if (io::sha256(read_file(file)) != expected.second) {
      fail("{}: it differs from the catalogue's file; move it away, and fetch again", file.string());
    }
    progress.advance();
  }
  return fetched;
}

/// Downloads the files that are missing. Each is checked before it is written, and no other file is replaced.
Outcome fetch_data(const FetchOptions& options) {
  const auto catalogue =
      read_catalogue(options.catalogue.empty() ? find_shipped("datasets/catalogue.json") : options.catalogue);
  Strings known;
  Outcome listed;
  for (const auto& [name, source] : catalogue) {
    known.push_back(name);
    listed.text += fmt::format("{:<22}{}. Licence: {}\n", name, source.holds, source.licence);
    listed.json[name] = {{"holds", source.holds}, {"licence", source.licence}, {"citation", source.citation}};
  }
  if (options.names.empty()) return listed;
  for (const std::string& name : options.names) {
    if (!catalogue.contains(name))
      fail("{} is not in the catalogue, which has {}{}", excerpt(name), listing(known, "and"),
           did_you_mean(name, known));
  }
  const char* variable = std::getenv("ARCHCAST_DATA");
  const Path root = options.out.empty() && variable != nullptr ? variable : options.out;
  if (root.empty()) fail("set ARCHCAST_DATA to the folder that is to hold public data, or name one with -o");

  Outcome outcome;
  for (const std::string& name : options.names) {
    const Source& source = catalogue.at(name);
    const std::size_t fetched = fetch_source(source, root / name);
    outcome.text +=
        fmt::format("{}: {}\n  Licence: {}\n  Cite: {}\n  Downloaded {} of {}\n", (root / name).string(), source.holds,
                    source.licence, source.citation, fetched, count_of(source.files.size(), "file"));
    (outcome.json[name] = listed.json[name]).update({{"folder", (root / name).string()}, {"downloaded", fetched}});
  }
  return outcome;
}

}  // namespace

void add_fetch(CLI::App& data) {
  const Command fetcher(data, "fetch", "Download public data, or list what there is", "data fetch dynast help",
                        fetch_data);
  fetcher.app().add_option("NAME", fetcher.options().names, "From the catalogue");
  fetcher.take_output(OutputKind{}, "The folder that holds public data (default: $ARCHCAST_DATA)");
  fetcher.take("--catalogue", fetcher.options().catalogue, "Another catalogue, such as one for a mirror");
}

}  // namespace archcast::cli
