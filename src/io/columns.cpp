#include "io/columns.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/json.hpp"
#include "data/conditions.hpp"
#include "data/network_rows.hpp"
#include "data/variable_columns.hpp"
#include "io/importers/tuners/tuners.hpp"
#include "io/importers/tuners/wandb.hpp"
#include "io/model_inputs.hpp"

namespace archcast::io {
namespace {

/// Headers of public tables: DyNAS-T's, and that of the NAS-Bench-201 table.
const std::map<std::string, std::string>& known_headers() {
  static const std::map<std::string, std::string> headers{
      {"sub_network", "arch"}, {"architecture", "arch"}, {"architecturestring", "arch"}, {"top_1_acc", "accuracy"}};
  return headers;
}

/// DyNAS-T writes 0 in every row of a search that didn't measure latency.
void blank_unmeasured_latency(data::Frame& table) {
  const auto latency = table.find("latency_ms");
  if (!table.find("sub_network") || !latency) return;
  if (std::ranges::all_of(table.texts(*latency), [](const auto& cell) { return parse_number(cell) == 0.0; })) {
    table.set_column("latency_ms", {});
  }
}

void name_columns(data::Frame& table, const ReadOptions& options) {
  blank_unmeasured_latency(table);
  // Beside a column of genotypes, one called `arch` only numbers them.
  if (const auto genotype = table.find("genotype");
      genotype && options.variables.empty() && !options.columns.contains("arch") && !table.empty() &&
      (!table.find("arch") || table.cell(0, table.find("arch")).number())) {
    if (const auto number = table.find("arch")) table.alias(*number, data::ignored_prefix + std::string("arch"));
    table.alias(*genotype, "arch");
  }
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
  for (const std::string& name : options.variables) {
    if (const auto column = data::find_variable(table, name)) table.alias(*column, data::variable_key(name));
  }
  for (const auto& [header, key] : known_headers()) {
    if (table.find(header) && !table.find(key)) table.alias(table.require(header), key);
  }
}

/// Joins the columns `ks`, `e` and `d`, or ResNet-50's `d`, `e` and `w`, into the dict that OFA takes.
void join_subnet_columns(data::Frame& table) {
  const Strings keys = table.find("ks") ? Strings{"ks", "e", "d"} : Strings{"d", "e", "w"};
  if (table.find("arch") || !std::ranges::all_of(keys, [&](const auto& key) { return table.find(key).has_value(); }))
    return;
  Strings dicts;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Strings entries;
    for (const std::string& key : keys) {
      const std::string& cell = table.text(row, table.find(key));
      // Lists are also saved without brackets or commas.
      const Strings items =
          words(replace_all(replace_all(replace_all(replace_all(cell, "[", " "), "]", " "), ",", " "), "-", " "));
      const bool plain = items.size() > 1 &&
                         std::ranges::all_of(items, [](const auto& item) { return parse_number(item).has_value(); });
      entries.push_back(
          fmt::format("\"{}\": {}", key, plain ? '[' + join(items, ", ") + ']' : (cell.empty() ? "null" : cell)));
    }
    dicts.push_back('{' + join(entries, ", ") + '}');
  }
  for (const std::string& key : keys) table.remove_column(table.require(key));
  table.set_column("arch", dicts);
}

double median_of(const data::Frame& table, std::size_t column) {
  std::vector<double> values;
  for (const Value& cell : table.cells(column)) {
    if (const auto value = cell.number()) values.push_back(*value);
  }
  return quantile(std::move(values), 0.5);
}

void scale_column(data::Frame& table, std::size_t column, double factor) {
  for (std::size_t row = 0; row < table.rows(); ++row)
    table.set(row, column, Value::rounded(table.number(row, column) * factor, 15));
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

/// Whether a column of architectures called "time" or "duration" is too long to be that of one inference.
bool is_training_time(const data::Frame& table, const std::string& name, double milliseconds) {
  const auto is_variable = [](const std::string& key) { return key.starts_with(data::variable_prefix); };
  if (!(table.find("arch") || std::ranges::any_of(table.keys(), is_variable)) || (name != "time" && name != "duration"))
    return false;
  return milliseconds > (table.find(data::accuracy_label) && !table.find("hardware") ? 1e3 : 60e3);
}

/// The column with the unit stays, and archcast's is added.
void convert_units(data::Frame& table, const Quantity& quantity) {
  if (table.find(quantity.key)) return;
  std::map<std::size_t, double> found;
  for (const auto& name : quantity.names) {
    for (const auto& [unit, factor] : quantity.units) {
      const auto column = table.find(fmt::format("{}_{}", name, unit));
      if (column && !is_training_time(table, name, factor * median_of(table, *column))) found[*column] = factor;
    }
    if (!found.empty()) break;
  }
  if (found.size() != 1) return;
  table.set_column(quantity.key, table.cells(found.begin()->first));
  scale_column(table, table.require(quantity.key), found.begin()->second);
}

/// A run's scale is for columns like those that it was trained on. An accuracy that is in percent already is not one,
/// and nor is a column under archcast's own header where the run had another.
bool needs_usual_scale(const data::Frame& table, std::size_t column, const ReadOptions& options) {
  const std::string& key = table.keys()[column];
  const auto usual = options.usual_columns.find(key);
  if (usual != options.usual_columns.end() &&
      data::column_key(usual->second) != data::column_key(table.headers()[column]))
    return false;
  return key != data::accuracy_label || median_of(table, column) * options.usual_scale.at(key) <= 100;
}

}  // namespace

Strings header_anchors(const ReadOptions& options) {
  Strings anchors{"arch",   "op",   "operator", "block", "network", "feature", "flops",
                  "out_hw", "in_c", "ks",       "e",     "cin",     "genotype"};
  for (const auto& [header, key] : known_headers()) anchors.push_back(header);
  if (!options.variables.empty()) anchors.emplace_back("summary");  // The API of Weights & Biases keeps them in dicts.
  for (const std::string& name : options.variables) {
    for (const char* prefix : {"", "params_", "param_", "config_"}) anchors.push_back(prefix + data::column_key(name));
  }
  for (const auto& columns : {options.columns, options.usual_columns}) {
    for (const auto& [name, header] : columns) anchors.push_back(data::column_key(header));
  }
  return anchors;
}

void standardise_columns(data::Frame& table, const ReadOptions& options) {
  if (!options.variables.empty()) {
    flatten_wandb_columns(table);
    name_tuner_columns(table);
  }
  for (const std::string& header : options.ignored) ignore_column(table, header);
  name_columns(table, options);
  join_subnet_columns(table);
  add_model_inputs(table, options.inputs);
  add_input_sizes(table, options.inputs, options.variables);
  for (const auto& [name, factor] : options.scale) scale_column(table, table.require(name), factor);
  for (const auto& [name, factor] : options.usual_scale) {
    const auto column = table.find(name);
    if (!column || options.scale.contains(name) || !options.needs_labels || !needs_usual_scale(table, *column, options))
      continue;
    scale_column(table, *column, factor);
  }
  if (!options.needs_labels) return;
  for (const Quantity& quantity : quantities()) convert_units(table, quantity);
}

void refuse_unclear_units(const data::Frame& table) {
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

bool ignore_column(data::Frame& table, const std::string& name) {
  const std::string key = data::ignored_prefix + data::column_key(name);
  const data::Frame::Column column = table.find(name) ? table.find(name) : table.find(data::variable_key(name));
  if (column) table.alias(*column, key);
  return table.find(key).has_value();
}

}  // namespace archcast::io
