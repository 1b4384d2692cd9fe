#include "io/sources.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "io/columns.hpp"
#include "io/csv.hpp"
#include "io/diffusionnag.hpp"
#include "io/help.hpp"
#include "io/profiles.hpp"
#include "io/store.hpp"

namespace archcast {
namespace {

namespace fs = std::filesystem;

void keep_hardware(Database& database, const Strings& wanted, const Path& source) {
  std::set<std::string> known;
  for (const auto& [name, member] : database_tables) {
    Table& table = database.*member;
    const auto column = table.find("hardware");
    Indices rows;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const std::string& hardware = table.text(row, column);
      if (!hardware.empty()) known.insert(hardware);
      if (hardware.empty() || position(wanted, hardware)) rows.push_back(row);
    }
    if (rows.size() < table.rows()) database.left_out["of other hardware"] += table.rows() - rows.size();
    table = table.select(rows);
  }
  for (const auto& name : wanted) {
    if (known.contains(name)) continue;
    fail("{}: no row has the hardware {}; there is {}", source.string(), excerpt(name),
         listing({known.begin(), known.end()}, "and"));
  }
}

/// A table's kind is told by its columns.
std::optional<Database> read_table_file(const Path& path, const ReadOptions& options) {
  Table table = read_csv(path, header_anchors(options));
  const auto has = [&](const char* header) { return table.find(header).has_value(); };
  if (has("operation") && has("feature")) return read_phone_layers(table, options.skip_broken);
  if (has("model") && std::ranges::any_of(table.keys(), [](const auto& key) { return key.ends_with("_float_mean"); })) {
    return read_phone_networks(table, options.skip_broken);
  }
  if (path.filename() == "layer_shapes.csv" && !has("op")) return std::nullopt;
  standardise_columns(table, options);
  if (has("arch") || !(has("op") || has("block") || has("network"))) {
    table.require(has("in_c") && !has("arch") ? "op" : "arch");
    return Database{.labels = std::move(table)};
  }
  refuse_unclear_units(table);
  Database database;
  (has("op") ? database.layers : (has("block") ? database.blocks : database.networks)) = std::move(table);
  return database;
}

std::optional<Database> read_other_file(const Path& path, const ReadOptions& options, bool& is_table) {
  if (is_help_data(path)) return Database{.labels = read_help(path)};
  if (is_tvm_profile(path)) return read_tvm_profile(path, options.skip_broken);
  const std::string start = fs::is_regular_file(path) ? read_file(path, 8) : "";
  const std::string suffix = extension(path);
  if (start.starts_with("\x89HDF") || suffix == ".h5" || suffix == ".hdf5") return read_store(path);
  if (suffix == ".xlsx" || suffix == ".xls" || suffix == ".ods") fail("{}: save this workbook as CSV", path.string());
  if (start.starts_with("PK\x03") || start.starts_with('\x80') || suffix == ".pt") return read_diffusionnag(path);
  if (suffix == ".yaml" || suffix == ".yml") return read_lookup_table(path, options.skip_broken);
  if (suffix == ".log") return read_kernel_log(path, options.skip_broken);
  is_table = true;
  return std::nullopt;
}

/// Nothing for a file that only goes with others.
std::optional<Database> read_one(const Path& path, const ReadOptions& options) {
  bool is_table = false;
  auto database = read_other_file(path, options, is_table);
  if (is_table) return read_table_file(path, options);
  for (const auto& [name, table] : database_tables) {
    if (database && !((*database).*table).empty()) standardise_columns((*database).*table, options);
  }
  return database;
}

/// Whether a file in a folder is one to read.
bool holds_data(const Path& path) {
  const std::string name = lower(path.filename().string());
  return position({".csv", ".tsv", ".h5", ".hdf5", ".pt"}, extension(path)) || name.ends_with("_lookup_table.yaml") ||
         name.ends_with("-cudnn.log") || name.ends_with("-cnnopt.log");
}

/// Calls `use` with each file of `sources` that holds data.
void for_each_source(const Paths& sources, const ReadOptions& options,
                     const std::function<void(const Path&, Database)>& use) {
  for (const Path& source : sources) {
    if (!fs::exists(source)) fail("{}: there is no such file or folder", source.string());
    const bool folder = fs::is_directory(source) && !is_help_data(source) && !is_tvm_profile(source);
    bool found = false;
    for (const Path& path : folder ? list_folder(source) : Paths{source}) {
      if (folder && !holds_data(path)) continue;
      if (auto database = read_one(path, options)) {
        use(path, std::move(*database));
        found = true;
      }
    }
    if (found) continue;
    fail("{}: {}", source.string(),
         folder ? "this folder has no files of a kind that archcast reads"
                : "this file only goes with others; name its folder");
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
    for (const auto& [reason, count] : one.left_out) all.left_out[reason] += count;
    for (const auto& [name, table] : database_tables) {
      if ((all.*table).headers().empty()) {
        all.*table = std::move(one.*table);
      } else if (!(one.*table).headers().empty()) {
        (all.*table).append(one.*table);
      }
    }
  });
  if (!features.empty()) all.features = join_features(features);
  if (!options.hardware.empty()) keep_hardware(all, options.hardware, sources.front());
  return all;
}

void check_space(const Database& database, const SpaceSpec& space) {
  if (database.labels.empty() || !database.space || *database.space == space) return;
  fail("{}: its architectures are of the space {}, not {}", database.labels.name(), database.space->name, space.name);
}

Table read_label_table(const Paths& sources, const SpaceSpec& space, const ReadOptions& options) {
  Database database = read_sources(sources, options);
  if (database.labels.empty()) fail("{}: it has no rows of architectures", sources.front().string());
  check_space(database, space);
  return std::move(database.labels);
}

Table read_any_table(const Path& source, const std::string& label, const ReadOptions& options) {
  if (fs::is_regular_file(source) && position({".csv", ".tsv", ".txt"}, extension(source))) {
    Strings anchors = header_anchors(options);
    anchors.push_back(column_key(label));
    Table table = read_csv(source, anchors);
    if (!table.find("op") && !table.find("feature")) {
      if (!table.find(label) || !options.columns.empty() || !options.scale.empty()) standardise_columns(table, options);
      return table;
    }
  }
  Database database = read_sources({source}, options);
  for (Table* table : {&database.layers, &database.labels, &database.blocks, &database.networks}) {
    if (!table->empty()) return std::move(*table);
  }
  fail("{}: it has no rows", source.string());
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
