#include "io/sources.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <numeric>
#include "core/error.hpp"
#include "data/network_rows.hpp"
#include "io/column_types.hpp"
#include "io/columns.hpp"
#include "io/csv.hpp"
#include "io/importers/diffusionnag.hpp"
#include "io/importers/help.hpp"
#include "io/importers/importers.hpp"
#include "io/importers/profiles.hpp"
#include "io/importers/tables.hpp"
#include "io/model_inputs.hpp"
#include "io/source_text.hpp"
#include "io/store.hpp"

namespace archcast::io {
namespace {

namespace fs = std::filesystem;

void keep_hardware(data::Database& database, const Strings& wanted, const Path& source) {
  std::set<std::string> known;
  for (const auto& [name, member] : data::database_tables) {
    data::Frame& table = database.*member;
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

/// A profile's hardware is the name of its folder. Where different folders have one name, as A100/fp16 and V100/fp16
/// do, each gets as many of the names above it as tell them apart.
void tell_folders_apart(data::Database& database, const Runner& runner) {
  std::map<std::string, Path> folder_of;  // By file.
  std::map<std::string, std::set<Path>> folders_named;
  const auto for_each_named_row = [&](const auto& use) {
    for (const auto& [name, member] : data::database_tables) {
      data::Frame& table = database.*member;
      const auto column = table.find("hardware");
      for (std::size_t row = 0; column && row < table.rows(); ++row) {
        const auto [entry, added] = folder_of.try_emplace(table.source(row));
        if (added && extension(entry->first) == ".json")
          entry->second = fs::weakly_canonical(fs::absolute(entry->first).parent_path());
        if (!entry->second.empty() && entry->second.filename() == table.text(row, column))
          use(table, row, *column, entry->second);
      }
    }
  };
  for_each_named_row([&](data::Frame&, std::size_t, std::size_t, const Path& folder) {
    folders_named[folder.filename()].insert(folder);
  });
  std::set<std::string> names;
  for_each_named_row([&](data::Frame& table, std::size_t row, std::size_t column, const Path& folder) {
    const std::set<Path>& twins = folders_named.at(folder.filename());
    if (twins.size() < 2) return;
    // They are sorted, so the first and the last share only what all do.
    const Path& first = *twins.begin();
    const auto shared = std::ranges::mismatch(first, *twins.rbegin()).in1;
    const Path above = std::accumulate(first.begin(), shared, Path(), std::divides());
    table.set(row, column, *names.insert(folder.lexically_relative(above).string()).first);
  });
  if (!names.empty())
    runner.note("folders of one name are kept apart, as the hardware {}", listing({names.begin(), names.end()}, "and"));
}

/// Whether a file in a folder is one to read.
bool holds_data(const Path& path, const ReadOptions& options) {
  const std::string name = lower(path.filename().string());
  if (!options.format.empty() && name.ends_with('.' + options.format)) return true;
  return std::ranges::any_of(importers(), [&](const Importer& importer) {
    return (options.format.empty() || options.format == importer.name) &&
           std::ranges::any_of(importer.endings, [&](const std::string& ending) { return name.ends_with(ending); }) &&
           (!importer.shares_endings || importer.recognises(path));
  });
}

const Importer& importer_for(const Path& path, const ReadOptions& options) {
  const auto found = std::ranges::find_if(importers(), [&](const Importer& importer) {
    return options.format.empty() ? importer.recognises(path) : importer.name == options.format;
  });
  if (found == importers().end()) fail("unknown format {}; use {}", excerpt(options.format), listing(importer_names()));
  return *found;
}

/// The files of a folder that hold data, or if it has none, the ONNX files and profiles in the folders right below it.
/// ONNX files often lie beside the table that lists them, so it takes one kind or the other.
Paths data_files(const Path& folder, const ReadOptions& options) {
  const auto is_network = [](const Path& path) { return extension(path) == ".onnx"; };
  Paths files = list_folder(folder);
  std::erase_if(files, [&](const Path& path) { return !holds_data(path, options); });
  for (const Path& below : files.empty() ? list_folder(folder) : Paths()) {
    for (const Path& path : fs::is_directory(below) ? list_folder(below) : Paths()) {
      if (holds_data(path, options) && (is_network(path) || importer_for(path, options).shares_endings))
        files.push_back(path);
    }
  }
  const bool networks =
      options.networks_first ? std::ranges::any_of(files, is_network) : std::ranges::all_of(files, is_network);
  std::erase_if(files, [&](const Path& path) { return is_network(path) != networks; });
  return files;
}

/// Calls `use` with each file of `sources` that holds data.
void for_each_source(const Inputs& sources, const ReadOptions& options, const Runner& runner,
                     const std::function<void(const Path&, data::Database)>& use) {
  for (const Input& input : sources) {
    const Path& source = input.path();
    if (input.table() != nullptr) {
      if (input.table()->empty()) fail("{}: it has no rows", input.name());
      data::Database database = import_table(*input.table(), {source, options, runner}).value();
      for (const std::string& warning : database.warnings) runner.warn("{}", warning);
      use(source, std::move(database));
      continue;
    }
    if (!fs::exists(source)) fail("{}: there is no such file or folder", source.string());
    const bool folder = fs::is_directory(source) && !importer_for(source, options).reads_folders;
    bool found = false;
    for (const Path& path : folder ? data_files(source, options) : Paths{source}) {
      if (auto database = importer_for(path, options).read({path, options, runner})) {
        for (const std::string& warning : database->warnings) runner.warn("{}", warning);
        for (const auto& [name, table] : data::database_tables) infer_column_types((*database).*table);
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

data::Database read_sources(const Inputs& sources, const ReadOptions& options, const Runner& runner) {
  data::Database all;
  std::vector<std::pair<std::string, data::ClassFeatures>> features;
  for_each_source(sources, options, runner, [&](const Path& path, data::Database one) {
    if (all.space && one.space && *all.space != *one.space) {
      fail("{}: its space is {}, and that of the other sources {}", path.string(), one.space->name,
           all.space->name == one.space->name ? "has other settings; give one at a time" : all.space->name);
    }
    if (one.space) all.space = one.space;
    if (one.features) features.emplace_back(path.stem().string(), std::move(*one.features));
    all.provenance.insert(all.provenance.end(), one.provenance.begin(), one.provenance.end());
    for (const auto& [reason, count] : one.left_out) all.left_out[reason] += count;
    for (const auto& [name, table] : data::database_tables) {
      if ((all.*table).headers().empty()) {
        all.*table = std::move(one.*table);
      } else if (!(one.*table).headers().empty()) {
        (all.*table).append(one.*table);
      }
    }
  });
  tell_folders_apart(all, runner);
  for (data::Frame* table : {&all.labels, &all.operators}) read_graphs_with_values(*table, runner);
  if (!features.empty()) all.features = data::join_features(features);
  if (!options.hardware.empty()) keep_hardware(all, options.hardware, sources.front().path());
  return all;
}

void check_space(const data::Database& database, const space::SpaceSpec& space) {
  if (database.labels.empty() || !database.space || database.space->is_kind_of(space)) return;
  if (data::network_column(database.labels))
    fail("{}: an ONNX file needs a run of the space onnx, and this one is of {}; docs/onnx.md shows how to train one",
         database.labels.source(0), space.name);
  fail("{}: its architectures are of the space {}, not {}", database.labels.name(), database.space->name, space.name);
}

data::Frame read_label_table(const Inputs& sources, const space::SpaceSpec& space, ReadOptions options,
                             const Runner& runner) {
  options.variables = space::variable_names(space);
  data::Database database = read_sources(sources, options, runner);
  if (database.labels.empty()) fail("{}: it has no rows of architectures", sources.front().name());
  check_space(database, space);
  return std::move(database.labels);
}

data::Frame read_any_table(const Path& source, const std::string& label, const ReadOptions& options,
                           const Runner& runner) {
  if (fs::is_regular_file(source) && position({".csv", ".tsv", ".txt"}, inner_extension(source))) {
    Strings anchors = header_anchors(options);
    anchors.push_back(data::column_key(label));
    data::Frame table = parse_csv(read_table_text(source, options, runner), source.string(), anchors);
    if (!table.find("op") && !table.find("feature")) {
      if (!table.find(label) || !options.columns.empty() || !options.scale.empty()) standardise_columns(table, options);
      return table;
    }
  }
  data::Database database = read_sources({source}, options, runner);
  for (data::Frame* table :
       {&database.layers, &database.labels, &database.blocks, &database.networks, &database.operators}) {
    if (!table->empty()) return std::move(*table);
  }
  fail("{}: it has no rows", source.string());
}

std::string task_name_of(const Path& file) {
  const std::string stem = file.stem().string();
  constexpr std::string_view ending = "bylabel";
  return stem != ending && stem.ends_with(ending) ? stem.substr(0, stem.size() - ending.size()) : stem;
}

data::ClassFeatures read_task_features(const Paths& sources) {
  std::set<Path> seen;
  std::vector<std::pair<std::string, data::ClassFeatures>> files;
  for_each_source(sources, {}, {}, [&](const Path& path, data::Database one) {
    if (!one.features) return;
    if (!files.empty()) files.front().second.extractor.check_same(one.features->extractor, path.string());
    if (!seen.insert(fs::canonical(path)).second) return;
    files.emplace_back(task_name_of(path), std::move(*one.features));
  });
  if (files.empty())
    fail("{}: it has no image features; make some with `archcast data embed`", sources.front().string());
  return data::join_features(files);
}

std::optional<Path> task_file(const data::Frame& table, std::size_t row, const std::string& task) {
  if (!position({".h5", ".hdf5", ".pt"}, extension(task))) return std::nullopt;
  const Path file = Path(table.source(row)).parent_path() / task;
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) ? std::optional(file) : std::nullopt;
}

}  // namespace archcast::io
