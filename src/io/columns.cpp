#include "io/columns.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace archcast::io {
namespace {

/// Headers of public tables: DyNAS-T's, and that of the NAS-Bench-201 table.
const std::map<std::string, std::string>& known_headers() {
  static const std::map<std::string, std::string> headers{
      {"sub_network", "arch"}, {"architecture", "arch"}, {"architecturestring", "arch"}, {"top_1_acc", "accuracy"}};
  return headers;
}

/// DyNAS-T writes 0 in every row of a search that didn't measure latency.
void blank_unmeasured_latency(data::Table& table) {
  const auto latency = table.find("latency_ms");
  if (!table.find("sub_network") || !latency) return;
  if (std::ranges::all_of(table.cells(*latency), [](const auto& cell) { return parse_number(cell) == 0.0; })) {
    table.set_column("latency_ms", {});
  }
}

void name_columns(data::Table& table, const ReadOptions& options) {
  blank_unmeasured_latency(table);
  std::map<std::size_t, std::string> renamed;
  for (const auto& [name, header] : options.columns) {
    // Among several files, some may use archcast's name already.
    if (table.find(header) || !table.find(name)) renamed[table.require(header)] = data::column_key(name);
  }
  for (const auto& [column, key] : renamed) {
    const auto taken = table.find(key);
    if (taken && !renamed.contains(*taken)) table.alias(*taken, "original_" + key);
  }
  for (const auto& [column, key] : renamed) table.alias(column, key);
  for (const auto& [name, header] : options.usual_columns) {
    if (table.find(header) && !table.find(name)) table.alias(table.require(header), data::column_key(name));
  }
  for (const auto& [header, key] : known_headers()) {
    if (table.find(header) && !table.find(key)) table.alias(table.require(header), key);
  }
}

void scale_column(data::Table& table, std::size_t column, double factor) {
  for (std::size_t row = 0; row < table.rows(); ++row)
    table.set(row, column, format_number(table.number(row, column) * factor, 15));
}

struct Quantity {
  const char* key;
  Strings names;
  std::map<std::string, double> units;
};

const std::vector<Quantity>& quantities() {
  static const std::vector<Quantity> all{
      {"latency_ms",
       {"latency", "time", "duration"},
       {{"s", 1e3}, {"ms", 1}, {"us", 1e-3}, {"µs", 1e-3}, {"μs", 1e-3}, {"ns", 1e-6}}},
      {"power_w", {"power"}, {{"mw", 1e-3}}},
      {"memory_mb", {"memory"}, {{"mib", 1}, {"gib", 1024}, {"bytes", 0x1p-20}}}};
  return all;
}

/// The column with the unit stays, and archcast's is added.
void convert_units(data::Table& table, const Quantity& quantity) {
  if (table.find(quantity.key)) return;
  std::map<std::size_t, double> found;
  for (const auto& name : quantity.names) {
    for (const auto& [unit, factor] : quantity.units) {
      if (const auto column = table.find(fmt::format("{}_{}", name, unit))) found[*column] = factor;
    }
    if (!found.empty()) break;
  }
  if (found.size() != 1) return;
  table.set_column(quantity.key, table.cells(found.begin()->first));
  scale_column(table, table.require(quantity.key), found.begin()->second);
}

}  // namespace

Strings header_anchors(const ReadOptions& options) {
  Strings anchors{"arch", "op", "block", "network", "feature", "flops", "out_hw", "in_c"};
  for (const auto& [header, key] : known_headers()) anchors.push_back(header);
  for (const auto& columns : {options.columns, options.usual_columns}) {
    for (const auto& [name, header] : columns) anchors.push_back(data::column_key(header));
  }
  return anchors;
}

void standardise_columns(data::Table& table, const ReadOptions& options) {
  name_columns(table, options);
  for (const auto& [name, factor] : options.scale) scale_column(table, table.require(name), factor);
  if (!options.convert_units) return;
  for (const Quantity& quantity : quantities()) convert_units(table, quantity);
}

void refuse_unclear_units(const data::Table& table) {
  for (const Quantity& quantity : quantities()) {
    for (const std::string& key : table.keys()) {
      if (table.find(quantity.key) || !position(quantity.names, key.substr(0, key.find('_')))) continue;
      fail(
          "{0}: the unit of the column \"{1}\" is not clear; rename it {2} if that is its unit, or give {3} {2}={1} "
          "and {4} {2}=FACTOR (data.columns and data.scale in a config)",
          table.name(), key, quantity.key, option_name("column"), option_name("scale"));
    }
  }
}

}  // namespace archcast::io
