#include "io/importers/json_tables.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/limits.hpp"
#include "data/label_spec.hpp"
#include "io/importers/net_config.hpp"
#include "io/source_text.hpp"

namespace archcast::io {
namespace {

/// Gathers records into a table that has a column for every key of any.
class RecordTable {
 public:
  RecordTable(const Path& path, const char* unit) : table({}, path.string(), unit) {}

  /// A record that is no object is an architecture.
  void add(const Json& record, std::size_t line = 0) {
    const Json object = record.is_object() ? record : Json{{"arch", record}};
    Cells cells;
    std::set<std::size_t> filled;
    for (const auto& [key, value] : object.items()) {
      const auto [entry, added] = columns_.try_emplace(data::column_key(key), columns_.size());
      if (added) table.set_column(key, {});
      if (!filled.insert(entry->second).second) fail("two keys are both read as {}; rename one", excerpt(entry->first));
      cells.resize(columns_.size());
      cells[entry->second] = Value::from_json(value);
    }
    filled_ += object.size();
    if (columns_.size() > limits::columns) fail("it has over {} columns", limits::columns);
    if (table.rows() * columns_.size() > (20 * filled_) + limits::mebibyte)
      fail("most of its records have other keys than the rest");
    table.add_row(std::move(cells), line);
  }

  data::Frame table;

 private:
  std::map<std::string, std::size_t> columns_;
  std::size_t filled_ = 0;
};

/// Each entry of the archive is a subnet, its top-1 error in percent, and a second objective that the file does not
/// name.
void add_archive(const Json& archive, RecordTable& records) {
  for (const Json& entry : archive) {
    if (!entry.is_array() || entry.size() < 2 || !entry[1].is_number())
      fail("entry {} of its archive is not [subnet, error, second objective]", records.table.rows() + 1);
    Json record{{"arch", entry[0]}, {data::accuracy_label, Value::rounded(100 - entry[1].get<double>(), 12).json()}};
    if (entry.size() > 2) record["second_objective"] = entry[2];
    records.add(record);
  }
}

/// Each column is a list, or a map from the rows' indices.
void add_columns(const Json& columns, RecordTable& records) {
  std::vector<Json> rows;
  std::map<std::string, std::size_t> row_of;
  for (const auto& [header, column] : columns.items()) {
    if (column.size() != columns.front().size())
      fail("the column {} has {} rows, and the first has {}", excerpt(header), column.size(), columns.front().size());
    for (const auto& [index, value] : column.items()) {
      const auto [entry, added] = row_of.try_emplace(index, rows.size());
      if (added) rows.push_back(Json::object());
      rows[entry->second][header] = value;
    }
  }
  for (const Json& row : rows) records.add(row);
}

bool holds_columns(const Json& object) {
  const bool is_subnet =
      object.contains("d") && !object["d"].empty() && object["d"].is_array() && object["d"].front().is_number();
  const bool is_record = object.contains("arch") && object["arch"].contains("ks");
  return !object.empty() && !is_subnet && !is_record &&
         std::ranges::all_of(object, [](const Json& value) { return value.is_structured(); });
}

data::Database read_document(const Json& root, const Path& path) {
  RecordTable records(path, "entry");
  std::optional<space::SpaceSpec> space;
  if (root.is_array()) {
    for (const Json& record : root) records.add(record);
  } else if (!root.is_object()) {
    fail("it holds one value, and no table");
  } else if (root.contains("archive")) {
    add_archive(root["archive"], records);
  } else if (root.contains("first_conv") && root.contains("blocks")) {
    const NetConfig subnet = parse_net_config(root);
    records.add({{"arch", subnet.arch}});
    space = subnet.space;
  } else if (holds_columns(root)) {
    add_columns(root, records);
  } else {
    records.add(root);
  }
  return {.space = space, .labels = std::move(records.table)};
}

bool maps_architectures(std::string_view text) {
  if (!text.starts_with('{')) return false;
  const std::string_view key = trim(text.substr(1));
  return key.starts_with("\"{") || key.starts_with("\"|") || key.substr(0, 130).find("_0-0-0") < key.find(':') ||
         (key.size() > 6 && key[2] == '-' && key[4] == '-' && key[6] == '_');
}

/// Such a map can have a hundred thousand keys, which only a sorted object takes quickly.
data::Frame read_accuracy_map(const std::string& text, const Path& path) {
  const nlohmann::json map = parse_sorted_json(text);
  data::Frame table({"arch", data::accuracy_label}, path.string(), "entry");
  for (const auto& [arch, accuracy] : map.items()) table.add_row({arch, accuracy.is_null() ? "" : accuracy.dump()});
  return table;
}

/// Whether the first line is a whole object, and more follows it.
bool has_a_record_on_each_line(std::string_view text) {
  const std::string_view first = trim(text.substr(0, text.find('\n')));
  return first.size() < text.size() && first.starts_with('{') && first.ends_with('}');
}

}  // namespace

bool is_json_table(const Path& path) {
  const std::string start = peek_text(path);
  const bool is_list = start.starts_with('[') && trim(std::string_view(start).substr(1)).starts_with('{');
  return position({".json", ".jsonl", ".ndjson", ".subnet", ".stats", ".dict"}, inner_extension(path)) ||
         start.starts_with('{') || is_list;
}

data::Database read_json_table(const std::string& whole, const Path& path) {
  const std::string_view text = trim(whole);
  if (text.empty()) fail("{}: the file is empty", path.string());
  if (!has_a_record_on_each_line(text)) {
    return with_place([&] { return path.string(); },
                      [&] {
                        return maps_architectures(text) ? data::Database{.labels = read_accuracy_map(whole, path)}
                                                        : read_document(parse_literal(whole), path);
                      });
  }
  RecordTable records(path, "line");
  std::size_t line = 0;
  for (const std::string_view record : split(whole, '\n')) {
    ++line;
    if (trim(record).empty()) continue;
    with_place([&] { return fmt::format("{}, line {}", path.string(), line); },
               [&] { records.add(parse_literal(record), line); });
  }
  return {.labels = std::move(records.table)};
}

}  // namespace archcast::io
