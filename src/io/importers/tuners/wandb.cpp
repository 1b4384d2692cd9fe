#include "io/importers/tuners/wandb.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/limits.hpp"
#include "data/conditions.hpp"

namespace archcast::io {
namespace {

/// Writes the entries of a dict into one row. Those of a dict within it get both names, joined by a dot. An entry whose
/// key is `taken` gets "summary." before it.
void write_entries(data::Frame& table, std::size_t row, const Json& dict, const std::string& prefix,
                   const Strings& taken) {
  for (const auto& [key, value] : dict.items()) {
    if (key.starts_with('_') || value.is_null() || data::column_key(key).empty()) continue;
    if (value.is_object()) {
      write_entries(table, row, value, prefix + key + '.', taken);
      continue;
    }
    const std::string header =
        fmt::format("{}{}{}", position(taken, data::column_key(prefix + key)) ? "summary." : "", prefix, key);
    if (!table.find(header)) table.set_column(header, {});
    if (table.keys().size() > limits::columns) fail("its dicts have over {} keys", limits::columns);
    table.set(row, table.require(header), Value::from_json(value));
  }
}

}  // namespace

void flatten_wandb_columns(data::Frame& table) {
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    if (table.headers()[column].starts_with('_'))
      table.alias(column, data::ignored_prefix + data::column_key(table.headers()[column]));
  }
  const auto holds_dicts = [&](const char* header) {
    const auto column = table.find(header);
    return column && std::ranges::all_of(table.texts(*column), [](const auto& cell) { return cell.starts_with('{'); });
  };
  if (!holds_dicts("config") || !holds_dicts("summary")) return;
  // A run may log a setting as it changes, such as a decaying learning rate. The config has the one that was chosen.
  Strings taken;
  for (const char* header : {"config", "summary"}) {
    const Strings dicts = table.texts(table.require(header));
    table.remove_column(table.require(header));
    for (std::size_t row = 0; row < dicts.size(); ++row)
      with_place([&] { return fmt::format("{}, column \"{}\"", table.place(row), header); },
                 [&] { write_entries(table, row, parse_literal(dicts[row]), "", taken); });
    taken = table.keys();
  }
}

}  // namespace archcast::io
