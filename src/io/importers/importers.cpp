#include "io/importers/importers.hpp"

#include <algorithm>
#include <string_view>

#include "core/error.hpp"
#include "io/columns.hpp"
#include "io/importers/diffusionnag.hpp"
#include "io/importers/foreign.hpp"
#include "io/importers/help.hpp"
#include "io/importers/hugging_face.hpp"
#include "io/importers/json_tables.hpp"
#include "io/importers/lookup_table.hpp"
#include "io/importers/profilers.hpp"
#include "io/importers/profiles.hpp"
#include "io/importers/tables.hpp"
#include "io/source_text.hpp"
#include "io/store.hpp"
#include "space/registry.hpp"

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

/// A table whose one row names the file, which is read when its cells are checked.
Imported import_onnx(const Source& source) {
  data::Frame table({"arch"}, source.path.string(), "model");
  table.add_row({source.path.filename().string()});
  return with_standard_columns(data::Database{.space = space::SpaceSpec{space::onnx_space}, .labels = std::move(table)},
                               source);
}

Imported import_hugging_face(const Source& source) {
  data::Database database = read_hugging_face_config(source.path);
  ReadOptions options = source.options;
  options.variables = space::variable_names(database.space.value());
  return with_standard_columns(std::move(database), {source.path, options, source.runner});
}

Imported import_json(const Source& source) {
  data::Database read = read_json_table(read_table_text(source.path, source.options, source.runner), source.path);
  Imported database = import_table(std::move(read.labels), source);
  if (database && read.space) database->space = read.space;
  return database;
}

}  // namespace

const std::vector<Importer>& importers() {
  static const std::vector<Importer> all{
      {.recognises = [](const Path& path) { return !describe_foreign_file(path).empty(); },
       .read = [](const Source& source) -> Imported {
         fail("{}: {}", source.path.string(), describe_foreign_file(source.path));
       }},
      {.name = "onnx",
       .recognises = [](const Path& path) { return ends_in(path, {".onnx"}) && !std::filesystem::is_directory(path); },
       .read = import_onnx,
       .endings = {".onnx"}},
      {.name = "help",
       .recognises = is_help_data,
       .read =
           [](const Source& source) {
             return with_standard_columns(data::Database{.labels = read_help(source.path)}, source);
           },
       .reads_folders = true},
      {.name = "tvm",
       .recognises = is_tvm_profile,
       .read =
           [](const Source& source) {
             return with_standard_columns(read_tvm_profile(source.path, source.options.skip_broken, source.runner),
                                          source);
           },
       .reads_folders = true},
      {.name = "store",
       .recognises = [](const Path& path) { return starts_with(path, "\x89HDF") || ends_in(path, {".h5", ".hdf5"}); },
       .read = [](const Source& source) { return with_standard_columns(read_store(source.path), source); },
       .endings = {".h5", ".hdf5"}},

      {.name = "diffusionnag",
       .recognises =
           [](const Path& path) {
             return starts_with(path, "PK\x03") || starts_with(path, "\x80") || ends_in(path, {".pt"});
           },
       .read = [](const Source& source) { return with_standard_columns(read_diffusionnag(source.path), source); },
       .endings = {".pt"}},
      {.name = "onnxruntime",
       .recognises = is_onnxruntime_profile,
       .read =
           [](const Source& source) { return with_standard_columns(read_onnxruntime_profile(source.path), source); },
       .endings = {".json"},
       .shares_endings = true},
      {.name = "trtexec",
       .recognises = is_trtexec_file,
       .read = [](const Source& source) { return with_standard_columns(read_trtexec_file(source.path), source); },
       .endings = {".json"},
       .shares_endings = true},
      {.name = "lookup-table",
       .recognises = is_lookup_table,
       .read =
           [](const Source& source) {
             return with_standard_columns(read_lookup_table(source.path, source.options.skip_broken), source);
           },
       .endings = {"_lookup_table.yaml", "_lookup_table.json"}},
      {.name = "huggingface", .recognises = is_hugging_face_config, .read = import_hugging_face},
      {.name = "json", .recognises = is_json_table, .read = import_json, .endings = {".jsonl", ".subnet", ".stats"}},
      {.name = "kernel-log",
       .recognises = [](const Path& path) { return ends_in(path, {".log"}); },
       .read =
           [](const Source& source) {
             return with_standard_columns(read_kernel_log(source.path, source.options), source);
           },
       .endings = {"-cudnn.log", "-cnnopt.log"}},
      {.name = "csv",
       .recognises = [](const Path& /*path*/) { return true; },
       .read = import_csv,
       .endings = {".csv", ".tsv", ".csv.gz", ".tsv.gz"}}};
  return all;
}

Strings importer_names() {
  Strings names;
  for (const Importer& importer : importers()) {
    if (!importer.name.empty()) names.push_back(importer.name);
  }
  return names;
}

}  // namespace archcast::io
