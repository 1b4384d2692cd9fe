#include "io/column_types.hpp"

#include <algorithm>

namespace archcast::io {
namespace {

bool means_missing(const Value& cell) {
  static const Strings words{"n/a", "na", "n.a.", "#n/a", "<na>", "null", "none", "missing", "-", "--", "–", "—", "?"};
  return !cell.blank() && cell.type() == Value::Type::text && cell.spelling().size() < 8 &&
         position(words, lower(cell.text()));
}

void infer_type(data::Frame& table, std::size_t column) {
  using enum Value::Type;
  Cells cells;
  std::optional<Value::Type> shared;
  for (const Value& cell : table.cells(column)) {
    if (!cell.blank() && cell.type() != text) return;
    const Value::Type type = cells.emplace_back(cell.blank() ? cell : Value::read(cell.text())).type();
    if (cell.blank()) continue;
    if (type == text || (shared && (type == truth) != (shared == truth))) return;
    shared = std::max(shared.value_or(type), type);
  }
  for (std::size_t row = 0; shared && row < cells.size(); ++row) table.set(row, column, cells[row].as(*shared));
}

}  // namespace

bool holds_names(const std::string& key) {
  return position({"arch", "task", "classes", "hardware", "backend", "network"}, key).has_value();
}

std::optional<double> number_or_percentage(const Value& cell) {
  if (const auto number = cell.number()) return number;
  const std::string text = cell.text();
  return text.ends_with('%') ? parse_number(std::string_view(text).substr(0, text.size() - 1)) : std::nullopt;
}

void blank_missing_numbers(data::Frame& table) {
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    const Cells& cells = table.cells(column);
    const auto missing = std::ranges::count_if(cells, means_missing);
    if (missing == 0 || holds_names(table.keys()[column])) continue;
    const auto numbers =
        std::ranges::count_if(cells, [](const Value& cell) { return number_or_percentage(cell).has_value(); });
    if (2 * numbers <= std::ssize(cells) - missing - std::ranges::count_if(cells, &Value::blank)) continue;
    for (std::size_t row = 0; row < cells.size(); ++row) {
      if (means_missing(cells[row])) table.set(row, column, Value::blank_of(Value::Type::real, cells[row].text()));
    }
  }
}

void infer_column_types(data::Frame& table) {
  blank_missing_numbers(table);
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    if (!holds_names(table.keys()[column])) infer_type(table, column);
  }
}

}  // namespace archcast::io
