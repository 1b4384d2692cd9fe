#include "io/number_marks.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "io/column_types.hpp"

namespace archcast::io {
namespace {

/// The decimal marks under which something reads as a number, as bits.
enum Marks : std::uint8_t { neither = 0, point = 1, comma = 2, either = 3 };

/// The cell in plain form if it is a number under the decimal mark.
std::optional<std::string> plain_number(std::string cell, Marks mark) {
  const char decimal = mark == point ? '.' : ',';
  const char group = mark == point ? ',' : '.';
  const bool percent = cell.ends_with('%');
  if (percent) cell = trim(cell.substr(0, cell.size() - 1));
  cell = replace_all(std::move(cell), "\xE2\x88\x92", "-");
  for (const char* gap : {"\xC2\xA0", "\xE2\x80\xAF", "'"}) cell = replace_all(std::move(cell), gap, {&group, 1});

  const std::size_t end = std::min(cell.find(decimal), cell.size());
  std::string whole = cell.substr(0, end);
  if (end < cell.size()) std::ranges::replace(whole, ' ', group);  // "1 234" alone could be two classes
  const auto groups = split(whole, group);
  if (groups.size() > 1) {
    const auto first = parse_integer(groups.front());
    const bool threes = std::all_of(groups.begin() + 1, groups.end(), [](auto digits) { return digits.size() == 3; });
    if (!threes || !first || *first == 0 || std::abs(*first) > 999) return std::nullopt;
    std::erase(whole, group);
  }
  if (end < cell.size()) whole.append(1, '.').append(cell, end + 1);
  if (!parse_number(whole)) return std::nullopt;
  return percent ? whole + '%' : whole;
}

struct Evidence {
  int marks = either;  ///< Those that fit every number.
  bool numeric = true;
  bool plain = true;
};

Evidence weigh(const Strings& cells) {
  Evidence evidence;
  for (const std::string& cell : cells) {
    if (cell.empty()) continue;
    const bool plain = parse_number(cell).has_value();
    if (plain && evidence.marks == point) continue;
    const int marks =
        (plain || plain_number(cell, point) ? point : neither) | (plain_number(cell, comma) ? comma : neither);
    // Words such as "n/a" among numbers get their own error later. Long text marks a column of names.
    if (marks == neither && cell.size() > 8) return {.numeric = false};
    if (marks == neither) continue;
    evidence.marks &= marks;
    evidence.plain = evidence.plain && plain;
  }
  return evidence;
}

}  // namespace

void unify_number_marks(data::Frame& table, bool semicolons) {
  std::vector<Evidence> columns;
  int seen = neither;
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    columns.push_back(holds_names(table.keys()[column]) ? Evidence{.numeric = false} : weigh(table.texts(column)));
    if (columns.back().numeric && columns.back().marks != either) seen |= columns.back().marks;
  }
  for (std::size_t column = 0; column < columns.size(); ++column) {
    auto [marks, numeric, plain] = columns[column];
    if (!numeric || marks == neither || (plain && (marks == point || seen != comma))) continue;
    if (marks == either) marks = seen == neither && semicolons ? comma : seen;
    for (std::size_t row = 0; row < table.rows() && (marks == point || marks == comma); ++row) {
      const std::string& cell = table.text(row, column);
      if (plain && cell.find('.') != std::string::npos) {
        fail(
            "{}: the point in {} could mark decimals or thousands, since other columns have decimal commas; use one "
            "decimal mark throughout",
            table.place(row, column), excerpt(cell));
      }
      if (auto number = plain_number(cell, static_cast<Marks>(marks))) table.set(row, column, std::move(*number));
    }
  }
}

}  // namespace archcast::io
