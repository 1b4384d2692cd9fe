#include "io/importers/tables.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "graph/onnx_files.hpp"
#include "io/columns.hpp"
#include "io/csv.hpp"
#include "io/importers/profiles.hpp"
#include "io/source_text.hpp"

namespace archcast::io {
namespace {

bool looks_like_an_architecture(std::string_view text) {
  if (graph::names_onnx_file(text)) return true;
  const bool is_ofa = text.size() > 100 && text.find_first_not_of("0123456789-_\"") == std::string_view::npos;
  return is_ofa || (text.find('|') != std::string_view::npos &&
                    (text.find(' ') == std::string_view::npos || text.find('>') != std::string_view::npos));
}

/// Nothing unless the text starts with an architecture in place of a header.
std::optional<data::Frame> read_bare_list(std::string_view text, const Path& path) {
  const std::string_view first = trim(trim(text).substr(0, trim(text).find('\n')));
  const std::string_view cell = first.substr(0, first.find_first_of(",;\t"));
  if (!looks_like_an_architecture(cell)) return std::nullopt;
  if (cell != first)
    fail("{}: it has no header; add a first line that names its columns, such as arch,accuracy", path.string());
  data::Frame table({"arch"}, path.string());
  std::size_t line = 0;
  for (const std::string_view row : split(text, '\n')) {
    ++line;
    if (!trim(row).empty()) table.add_row({replace_all(std::string(trim(row)), "\"", "")}, line);
  }
  return table;
}

[[noreturn]] void fail_for_layer_columns(const data::Frame& table) {
  Strings missing;
  for (const char* header : {"op", "in_h", "in_c", "out_c", "kernel"}) {
    if (!table.find(header)) missing.emplace_back(header);
  }
  fail(
      "{}: this looks like a table of layers{}, but it lacks the columns {}; add them, or map yours with {} "
      "NAME=HEADER",
      table.name(), table.find("cin") ? ", such as nn-Meter's kernels" : "", listing(missing, "and"),
      option_name("column"));
}

}  // namespace

std::optional<data::Database> import_table(data::Frame table, const Source& source) {
  const ReadOptions& options = source.options;
  const auto has = [&](const char* header) { return table.find(header).has_value(); };
  if (!options.variables.empty()) {
    standardise_columns(table, options);
    return data::Database{.labels = std::move(table)};
  }
  if (has("operation") && has("feature")) return read_phone_layers(table, options.skip_broken);
  if (has("model") && std::ranges::any_of(table.keys(), [](const auto& key) { return key.ends_with("_float_mean"); }))
    return read_phone_networks(table, options.skip_broken);
  if (source.path.filename() == "layer_shapes.csv" && !has("op")) return std::nullopt;

  standardise_columns(table, options);
  if (has("operator") && !has("arch") && !has("op") && !has("block") && (has("name") || has("inputs"))) {
    refuse_unclear_units(table);
    return data::Database{.operators = std::move(table)};
  }
  if (!has("arch") && !has("op") && (has("in_c") || has("cin"))) fail_for_layer_columns(table);
  if (has("arch") || !(has("op") || has("block") || has("network"))) {
    table.require("arch");
    return data::Database{.labels = std::move(table)};
  }
  refuse_unclear_units(table);
  data::Database database;
  (has("op") ? database.layers : (has("block") ? database.blocks : database.networks)) = std::move(table);
  return database;
}

std::optional<data::Database> import_csv(const Source& source) {
  const auto read = [&] {
    const std::string text = read_table_text(source.path, source.options, source.runner);
    auto list = source.options.variables.empty() ? read_bare_list(text, source.path) : std::nullopt;
    return list ? std::move(*list) : parse_csv(text, source.path.string(), header_anchors(source.options));
  };
  return import_table(read(), source);
}

}  // namespace archcast::io
