#include "cli/commands/formula_data.hpp"

#include <algorithm>
#include <set>

#include "analysis/formula/source.hpp"
#include "core/error.hpp"
#include "data/layer_features.hpp"
#include "data/profile.hpp"
#include "io/number_lists.hpp"
#include "model/network_options.hpp"

namespace archcast::cli {
namespace {

using analysis::formula::Loss;
using Columns = std::vector<std::pair<std::string, std::vector<double>>>;

data::Frame read_rows(const FormulaOptions& options, const std::string& label) {
  data::Frame table = options.labels.empty() ? io::read_any_table(options.table, label, options.read, options.runner)
                                             : io::read_number_lists(options.table, options.labels, label);
  const std::size_t label_column = table.require(label);
  Indices rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto matches = [&](const auto& wanted) {
      return lower(table.text(row, table.require(wanted.first))) == lower(wanted.second);
    };
    if (!table.text(row, label_column).empty() && std::ranges::all_of(options.where, matches)) rows.push_back(row);
  }
  if (rows.empty())
    fail("{}: no row has a value of {}{}", table.name(), label, options.where.empty() ? "" : " and matches --where");
  return table.select(rows);
}

Columns layer_variables(const data::Frame& table) {
  const auto rows = data::parse_measurements(table, data::Level::layer);
  std::set<std::string> devices;
  Columns columns;
  for (const data::Measurement& row : rows) {
    devices.insert(row.device());
    const auto features = data::describe_layer(row.layers.front(), true);
    columns.resize(features.size());
    for (std::size_t at = 0; at < features.size(); ++at) {
      columns[at].first = features[at].name;
      columns[at].second.push_back(features[at].value);
    }
  }
  if (devices.size() > 1)
    fail("{}: it has rows of {}; choose one with --where hardware=NAME or --where backend=NAME", table.name(),
         listing({devices.begin(), devices.end()}, "and"));
  return columns;
}

/// A column that is mostly numbers must be all numbers: a stray word in it is more likely a slip than a kind of data.
Columns numeric_columns(const data::Frame& table, const std::string& label, const Strings& wanted) {
  Columns columns;
  Strings text;
  for (std::size_t column = 0; column < table.headers().size(); ++column) {
    const std::string& key = table.keys()[column];
    const bool named =
        std::ranges::any_of(wanted, [&](const std::string& name) { return data::column_key(name) == key; });
    if (key == data::column_key(label) || key == "split" || (!wanted.empty() && !named)) continue;
    const auto numbers = std::ranges::count_if(table.texts(column),
                                               [](const std::string& cell) { return parse_number(cell).has_value(); });
    if (!named && 2 * numbers <= table.rows()) {
      text.push_back(excerpt(table.headers()[column]));
      continue;
    }
    auto& values = columns.emplace_back(table.headers()[column], std::vector<double>()).second;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (std::isnan(values.emplace_back(table.number(row, column))))
        fail("{}: it is blank; fill it in, or leave the column out with --inputs", table.place(row, column));
    }
  }
  if (!text.empty()) console_runner().warn("{}: left out as not numeric: {}", table.name(), listing(text, "and"));
  return columns;
}

void keep_useful(Columns& columns, const data::Frame& table, const Strings& wanted) {
  Strings keys;
  for (const auto& [name, values] : columns) keys.push_back(data::column_key(name));
  Strings wanted_keys;
  for (const std::string& name : wanted) {
    if (!position(keys, wanted_keys.emplace_back(data::column_key(name))))
      fail("--inputs {}: there is no such input among {}", name, listing(keys, "and"));
  }
  Strings constant;
  std::erase_if(columns, [&](const auto& column) {
    if (!wanted.empty() && !position(wanted_keys, data::column_key(column.first))) return true;
    if (std::ranges::min(column.second) < std::ranges::max(column.second)) return false;
    if (table.find(column.first)) constant.push_back(excerpt(column.first));
    return true;
  });
  if (!constant.empty()) console_runner().warn("{}: left out as constant: {}", table.name(), listing(constant, "and"));
  if (columns.empty() || columns.size() > 4096)
    fail("{}: it has {} numeric columns that vary besides the label, and needs 1 to 4096", table.name(),
         columns.size());
}

void read_targets(const data::Frame& table, const FormulaOptions& options, FormulaData& data) {
  const std::size_t column = table.require(data.label);
  auto& targets = data.samples.targets;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double value = table.number(row, column);
    if (std::abs(value) > 1e30) fail("{}: {} is too large to be a measurement", table.place(row, column), value);
    targets.push_back(!options.at_most ? value : (value <= *options.at_most ? 1 : 0));
  }
  const auto [least, most] = std::ranges::minmax(targets);
  if (least == most)
    fail("{}: the column {} is {}, so there is nothing to learn", table.name(), excerpt(data.label),
         options.at_most ? "on one side of --at-most" : "constant");
  const bool binary = most == 1 && (least == 0 || least == -1) &&
                      std::ranges::all_of(targets, [&](double y) { return y == least || y == 1; });
  const auto zero = std::ranges::find(targets, 0);
  FormulaError error = options.at_most ? FormulaError::classes : options.error;
  if (error == FormulaError::automatic)
    error = binary ? FormulaError::classes : (least > 0 || most < 0 ? FormulaError::relative : FormulaError::absolute);
  if (error == FormulaError::absolute && options.error != error)
    options.runner.note("{} reaches zero, so its error is absolute and not relative", data.label);
  if (error == FormulaError::relative && zero != targets.end())
    fail("{}: it is zero, which has no relative error; use --error absolute",
         table.place(zero - targets.begin(), column));
  if (error == FormulaError::classes && !binary)
    fail("{}: classes must be 0 and 1 in the column {}; or give a budget with --at-most", table.name(),
         excerpt(data.label));
  if (error == FormulaError::classes) std::ranges::replace(targets, 0, -1);
  data.samples.loss = error == FormulaError::classes
                          ? Loss::classes
                          : (error == FormulaError::relative ? Loss::relative : Loss::absolute);
}

}  // namespace

FormulaData read_formula_data(const FormulaOptions& options) {
  FormulaData data{!options.label.empty() ? options.label : (options.labels.empty() ? "latency_ms" : "label")};
  const data::Frame table = read_rows(options, data.label);
  read_targets(table, options, data);
  Columns columns = table.find("op") && table.find("in_c") ? layer_variables(table)
                                                           : numeric_columns(table, data.label, options.inputs);
  keep_useful(columns, table, options.inputs);

  Strings headers;
  Strings groups(table.rows());
  for (auto& [name, values] : columns) {
    headers.push_back(name);
    for (std::size_t row = 0; row < table.rows(); ++row)
      groups[row].append(reinterpret_cast<const char*>(&values[row]), sizeof(double));
    data.samples.variables.push_back(std::move(values));
  }
  data.names = analysis::formula::identifiers(headers);
  data.split.parts = with_place([&] { return table.name(); },
                                [&] {
                                  return data::split_groups(
                                      groups, groups, {.valid = 0.2}, options.evolution.seed,
                                      table.find("split") ? data::parse_parts(table) : std::vector<data::Part>());
                                });
  if (data.split.rows(data::Part::train).size() < 5 || data.split.rows(data::Part::valid).empty())
    fail("{}: too few rows: {} are left to fit once validation and test rows are set aside, and it takes 5",
         table.name(), data.split.rows(data::Part::train).size());
  return data;
}

}  // namespace archcast::cli
