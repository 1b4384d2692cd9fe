#include "io/importers/importers.hpp"

#include <algorithm>
#include <string_view>

#include "core/error.hpp"
#include "io/columns.hpp"
#include "io/csv.hpp"
#include "io/importers/diffusionnag.hpp"
#include "io/importers/help.hpp"
#include "io/importers/profiles.hpp"
#include "io/store.hpp"

namespace archcast::io {
namespace {

using Imported = std::optional<data::Database>;

bool ends_in(const Path& path, const Strings& extensions) { return position(extensions, extension(path)).has_value(); }

bool starts_with(const Path& path, std::string_view magic) {
  return std::filesystem::is_regular_file(path) && read_file(path, magic.size()) == magic;
}

Imported with_standard_columns(Imported database, const Source& source) {
  for (const auto& [name, table] : data::database_tables) {
    if (database && !((*database).*table).empty()) standardise_columns((*database).*table, source.options);
  }
  return database;
}

/// A table's kind is told by its columns.
Imported import_csv(const Source& source) {
  const ReadOptions& options = source.options;
  data::Table table = read_csv(source.path, header_anchors(options));
  const auto has = [&](const char* header) { return table.find(header).has_value(); };
  if (has("operation") && has("feature")) return read_phone_layers(table, options.skip_broken);
  if (has("model") && std::ranges::any_of(table.keys(), [](const auto& key) { return key.ends_with("_float_mean"); }))
    return read_phone_networks(table, options.skip_broken);
  if (source.path.filename() == "layer_shapes.csv" && !has("op")) return std::nullopt;

  standardise_columns(table, options);
  if (has("arch") || !(has("op") || has("block") || has("network"))) {
    table.require(has("in_c") && !has("arch") ? "op" : "arch");
    return data::Database{.labels = std::move(table)};
  }
  refuse_unclear_units(table);
  data::Database database;
  (has("op") ? database.layers : (has("block") ? database.blocks : database.networks)) = std::move(table);
  return database;
}

}  // namespace

const std::vector<Importer>& importers() {
  static const std::vector<Importer> all{
      {.recognises = is_help_data,
       .read =
           [](const Source& source) {
             return with_standard_columns(data::Database{.labels = read_help(source.path)}, source);
           },
       .reads_folders = true},
      {.recognises = is_tvm_profile,
       .read =
           [](const Source& source) {
             return with_standard_columns(read_tvm_profile(source.path, source.options.skip_broken, source.runner),
                                          source);
           },
       .reads_folders = true},
      {.recognises = [](const Path& path) { return starts_with(path, "\x89HDF") || ends_in(path, {".h5", ".hdf5"}); },
       .read = [](const Source& source) { return with_standard_columns(read_store(source.path), source); },
       .endings = {".h5", ".hdf5"}},
      {.recognises = [](const Path& path) { return ends_in(path, {".xlsx", ".xls", ".ods"}); },
       .read = [](const Source& source) -> Imported { fail("{}: save this workbook as CSV", source.path.string()); }},
      {.recognises =
           [](const Path& path) {
             return starts_with(path, "PK\x03") || starts_with(path, "\x80") || ends_in(path, {".pt"});
           },
       .read = [](const Source& source) { return with_standard_columns(read_diffusionnag(source.path), source); },
       .endings = {".pt"}},
      {.recognises = [](const Path& path) { return ends_in(path, {".yaml", ".yml"}); },
       .read =
           [](const Source& source) {
             return with_standard_columns(read_lookup_table(source.path, source.options.skip_broken), source);
           },
       .endings = {"_lookup_table.yaml"}},
      {.recognises = [](const Path& path) { return ends_in(path, {".log"}); },
       .read =
           [](const Source& source) {
             return with_standard_columns(read_kernel_log(source.path, source.options.skip_broken), source);
           },
       .endings = {"-cudnn.log", "-cnnopt.log"}},
      {.recognises = [](const Path& /*path*/) { return true; }, .read = import_csv, .endings = {".csv", ".tsv"}}};
  return all;
}

}  // namespace archcast::io
