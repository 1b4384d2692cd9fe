#include <map>
#include <set>

#include "data/conditions.hpp"
#include "data/dataset.hpp"
#include "data/network_rows.hpp"
#include "data/trials.hpp"
#include "data/variable_columns.hpp"

namespace archcast::data {
namespace {

Value pooled_cell(const Cells& cells, const Indices& rows) {
  std::map<std::string, const Value*> distinct;
  std::vector<double> numbers;
  for (const std::size_t row : rows) {
    if (cells[row].blank()) continue;
    distinct.emplace(cells[row].text(), &cells[row]);
    numbers.push_back(cells[row].number().value_or(unmeasured));
  }
  if (distinct.size() == 1) return *distinct.begin()->second;
  return numbers.empty() ? Value() : Value::rounded(mean(numbers), 12);
}

}  // namespace

Frame pool_repeats(const Frame& table, const Strings& identity) {
  std::vector<Frame::Column> columns;
  for (const auto& name : identity) columns.push_back(table.find(name));
  for (const char* header : model_input_columns)
    columns.push_back(network_column(table) ? table.find(header) : std::nullopt);
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    if (table.keys()[column].starts_with(variable_prefix) && !table.find("arch")) columns.emplace_back(column);
  }
  columns.push_back(state_column(table));
  const ConditionColumns conditions(table);
  for (const auto& [condition, column] : conditions.columns()) columns.emplace_back(column);
  std::map<Strings, std::size_t> group_of;
  std::vector<Indices> groups;
  Indices firsts;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Strings key;
    key.reserve(columns.size());
    for (const auto& column : columns) key.emplace_back(table.text(row, column));
    const auto [entry, added] = group_of.try_emplace(std::move(key), groups.size());
    if (added) {
      groups.emplace_back();
      firsts.push_back(row);
    }
    groups[entry->second].push_back(row);
  }
  if (groups.size() == table.rows()) return table;

  Frame result = table.select(firsts);
  const auto earlier = table.find("repeats");
  Cells repeats;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (std::size_t column = 0; column < table.keys().size(); ++column) {
      result.set(group, column, pooled_cell(table.cells(column), groups[group]));
    }
    long count = 0;
    for (const std::size_t row : groups[group]) count += parse_integer(table.text(row, earlier)).value_or(1);
    repeats.emplace_back(count);
  }
  result.set_column("repeats", std::move(repeats));
  return result;
}

}  // namespace archcast::data
