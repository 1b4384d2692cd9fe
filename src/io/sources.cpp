#include "io/sources.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "io/csv.hpp"
#include "io/diffusionnag.hpp"
#include "io/help.hpp"
#include "io/store.hpp"

namespace archcast {
namespace {

namespace fs = std::filesystem;

/// Headers of public tables: DyNAS-T's, and that of the NAS-Bench-201 table.
const std::map<std::string, std::string>& known_headers() {
  static const std::map<std::string, std::string> headers{
      {"sub_network", "arch"}, {"architecture", "arch"}, {"architecturestring", "arch"}, {"top_1_acc", "accuracy"}};
  return headers;
}

/// DyNAS-T writes 0 in every row of a search that didn't measure latency.
void blank_unmeasured_latency(Table& table) {
  const auto latency = table.find("latency_ms");
  if (!table.find("sub_network") || !latency) return;
  if (std::ranges::all_of(table.cells(*latency), [](const auto& cell) { return parse_number(cell) == 0.0; })) {
    table.set_column("latency_ms", {});
  }
}

void name_columns(Table& table, const ReadOptions& options) {
  blank_unmeasured_latency(table);
  std::map<std::size_t, std::string> renamed;
  for (const auto& [name, header] : options.columns) {
    // Among several files, some may use archcast's name already.
    if (table.find(header) || !table.find(name)) renamed[table.require(header)] = column_key(name);
  }
  for (const auto& [column, key] : renamed) {
    const auto taken = table.find(key);
    if (taken && !renamed.contains(*taken)) table.alias(*taken, "original_" + key);
  }
  for (const auto& [column, key] : renamed) table.alias(column, key);
  for (const auto& [name, header] : options.usual_columns) {
    if (table.find(header) && !table.find(name)) table.alias(table.require(header), column_key(name));
  }
  for (const auto& [header, key] : known_headers()) {
    if (table.find(header) && !table.find(key)) table.alias(table.require(header), key);
  }
}

void scale_columns(Table& table, const ReadOptions& options) {
  for (const auto& [name, factor] : options.scale) {
    const std::size_t column = table.require(name);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      table.set(row, column, format_number(table.number(row, column) * factor, 15));
    }
  }
}

Table keep_hardware(const Table& table, const Strings& wanted) {
  const Strings& cells = table.cells(table.require("hardware"));
  const std::set<std::string> known(cells.begin(), cells.end());
  for (const auto& name : wanted) {
    if (!known.contains(name)) {
      fail("{}: no row has the hardware {}; there is {}", table.name(), excerpt(name),
           listing({known.begin(), known.end()}, "and"));
    }
  }
  Indices rows;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (position(wanted, cells[row])) rows.push_back(row);
  }
  return table.select(rows);
}

/// Nothing for a file that only goes with others.
std::optional<Database> read_one(const Path& path, const ReadOptions& options) {
  if (is_help_data(path)) return Database{.labels = read_help(path)};
  const std::string start = fs::is_regular_file(path) ? read_file(path, 8) : "";
  const std::string suffix = extension(path);
  if (start.starts_with("\x89HDF") || suffix == ".h5" || suffix == ".hdf5") return read_store(path);
  if (suffix == ".xlsx" || suffix == ".xls" || suffix == ".ods") fail("{}: save this workbook as CSV", path.string());
  if (start.starts_with("PK\x03") || start.starts_with('\x80') || suffix == ".pt") return read_diffusionnag(path);
  Strings anchors{"arch"};
  for (const auto& [header, key] : known_headers()) anchors.push_back(header);
  for (const auto& columns : {options.columns, options.usual_columns}) {
    for (const auto& [name, header] : columns) anchors.push_back(column_key(header));
  }
  return Database{.labels = read_csv(path, anchors)};
}

/// Calls `use` with each file of `sources` that holds data.
void for_each_source(const Paths& sources, const ReadOptions& options,
                     const std::function<void(const Path&, Database)>& use) {
  for (const Path& source : sources) {
    if (!fs::exists(source)) fail("{}: there is no such file or folder", source.string());
    const bool folder = fs::is_directory(source) && !is_help_data(source);
    bool found = false;
    for (const Path& path : folder ? list_folder(source) : Paths{source}) {
      if (folder && !position({".csv", ".tsv", ".h5", ".hdf5", ".pt"}, extension(path))) continue;
      if (auto database = read_one(path, options)) {
        use(path, std::move(*database));
        found = true;
      }
    }
    if (found) continue;
    fail("{}: {}", source.string(),
         folder ? "this folder has no .csv, .tsv, .h5 or .pt files with data"
                : "this is a bare list or tensor; name the file or folder that it goes with");
  }
}

}  // namespace

Database read_sources(const Paths& sources, const ReadOptions& options) {
  Database all;
  std::vector<std::pair<std::string, ClassFeatures>> features;
  for_each_source(sources, options, [&](const Path& path, Database one) {
    if (all.space && one.space && *all.space != *one.space) {
      fail("{}: its space is {}, and that of the other sources {}", path.string(), one.space->name, all.space->name);
    }
    if (one.space) all.space = one.space;
    if (one.features) features.emplace_back(path.stem().string(), std::move(*one.features));
    all.provenance.insert(all.provenance.end(), one.provenance.begin(), one.provenance.end());
    if (one.labels.headers().empty()) return;
    name_columns(one.labels, options);
    scale_columns(one.labels, options);
    one.labels.require("arch");
    all.labels.append(one.labels);
  });
  if (!features.empty()) all.features = join_features(features);
  if (!options.hardware.empty()) all.labels = keep_hardware(all.labels, options.hardware);
  return all;
}

Table read_label_table(const Paths& sources, const SpaceSpec& space, const ReadOptions& options) {
  Database database = read_sources(sources, options);
  if (database.labels.empty()) fail("{}: it has no rows of architectures", sources.front().string());
  if (database.space && *database.space != space) {
    fail("{}: its architectures are of the space {}, not {}", database.labels.name(), database.space->name, space.name);
  }
  return std::move(database.labels);
}

std::string task_name_of(const Path& file) {
  const std::string stem = file.stem().string();
  constexpr std::string_view ending = "bylabel";
  return stem != ending && stem.ends_with(ending) ? stem.substr(0, stem.size() - ending.size()) : stem;
}

ClassFeatures read_task_features(const Paths& sources) {
  std::set<Path> seen;
  std::vector<std::pair<std::string, ClassFeatures>> files;
  for_each_source(sources, {}, [&](const Path& path, Database one) {
    if (!one.features) return;
    if (!files.empty()) files.front().second.extractor.check_same(one.features->extractor, path.string());
    if (!seen.insert(fs::canonical(path)).second) return;
    files.emplace_back(task_name_of(path), std::move(*one.features));
  });
  if (files.empty())
    fail("{}: it has no task features; make some with `archcast data embed`", sources.front().string());
  return join_features(files);
}

}  // namespace archcast
