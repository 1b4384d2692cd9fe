#include "io/guessing/variables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <map>
#include <unordered_set>
#include "data/trials.hpp"

namespace archcast::io {
namespace {

/// Rounds down, or up, to a multiple of 10 to the power `exponent`.
double rounded_outward(double value, double exponent, bool up) {
  const double unit = std::pow(10, std::floor(exponent));
  const double rounded =
      parse_number(format_number((up ? std::ceil(value / unit) : std::floor(value / unit)) * unit, 12)).value_or(value);
  return up ? std::max(rounded, value) : std::min(rounded, value);
}

Json range_of(const std::vector<double>& numbers, bool whole) {
  auto [low, high] = std::ranges::minmax(numbers);
  // On a log scale, the values lie about evenly around the geometric mean of the ends.
  const double median = quantile(numbers, 0.5);
  const bool logarithmic =
      low > 0 && high >= 20 * low && median < std::midpoint(std::sqrt(low * high), std::midpoint(low, high));
  if (!whole) {
    const double of_span = std::log10(high - low) - 1;
    // A setting that was always positive, such as a learning rate, may make no sense at 0.
    const double of_low = low > 0 ? std::log10(low) : of_span;
    low = rounded_outward(low, logarithmic ? of_low : std::min(of_low, of_span), false);
    high = rounded_outward(high, logarithmic ? std::log10(high) : of_span, true);
  }
  const Value::Type type = whole ? Value::Type::integer : Value::Type::real;
  Json range{{"low", Value(low, type).json()}, {"high", Value(high, type).json()}};
  if (whole) range["integer"] = true;
  if (logarithmic) range["log"] = true;
  return range;
}

/// One column, with each value spelled in one way.
struct ObservedVariable {
  std::string name;
  Strings cells;
  Json settings;
  std::size_t filled = 0;  ///< The number of cells that are not blank.
  Strings values;          ///< The distinct ones, in order.

  ObservedVariable(const data::Frame& table, const ColumnRole& role) : cells(table.rows()) {
    // In a config, a dot separates keys.
    name = role.name.find_first_of(".:/") == std::string::npos ? role.name : data::column_key(role.name);
    const Cells& column = table.cells(role.column);
    std::vector<double> numbers;
    std::optional<std::size_t> first_word;
    for (std::size_t row = 0; row < column.size(); ++row) {
      if (column[row].blank()) continue;
      ++filled;
      if (const auto number = column[row].number()) {
        numbers.push_back(*number);
      } else if (!first_word) {
        first_word = row;
      }
    }
    const std::set distinct(numbers.begin(), numbers.end());
    // Values that were picked from a list recur.
    const bool from_a_list = distinct.size() <= 3 || (distinct.size() <= 16 && 3 * distinct.size() <= 2 * filled);
    if (first_word && !from_a_list && 2 * numbers.size() > filled)
      table.number(*first_word, role.column);  // This names the cell.
    // Codes such as 011 are text, though they could be read as numbers.
    const bool is_text =
        std::ranges::any_of(column, [](const Value& cell) { return !cell.blank() && !cell.is_number(); });
    const auto has = [&](Value::Type type) {
      return std::ranges::any_of(column, [&](const Value& cell) { return !cell.blank() && cell.type() == type; });
    };
    // To scikit-learn, 1 is a count and 1.0 a share.
    const bool is_mixed = has(Value::Type::integer) && has(Value::Type::real);
    if (first_word || ((is_text || is_mixed) && from_a_list)) {
      observe_choices(column, first_word || is_mixed);
      return;
    }

    const bool whole = std::ranges::all_of(distinct, [](double number) { return number == std::floor(number); });
    for (std::size_t row = 0; row < column.size(); ++row)
      cells[row] = format_number(column[row].number().value_or(unmeasured));
    for (const double number : distinct) values.push_back(format_number(number));
    const bool consecutive =
        whole && distinct.size() >= 4 && *distinct.rbegin() - *distinct.begin() + 1 == distinct.size();
    if (!from_a_list || consecutive) {
      settings = range_of(numbers, whole);
      return;
    }
    // pandas writes whole numbers as 3.0 in a column that has blanks.
    for (const double number : distinct)
      settings["choices"].push_back(Value(number, whole ? Value::Type::integer : Value::Type::real).json());
  }

  /// Spellings that folded() makes the same are one choice, with the commonest of them. In a column that `is_mixed`,
  /// each choice has the type that its spelling shows.
  void observe_choices(const Cells& column, bool is_mixed) {
    const auto key_of = [](const Value& cell) { return cell.blank() ? "" : folded(cell.literal()); };
    std::map<std::string, std::map<std::string, int>> counts;
    for (const Value& cell : column) {
      if (!cell.blank()) ++counts[key_of(cell)][cell.literal()];
    }
    std::map<std::string, std::string> usual;
    for (const auto& [key, spellings] : counts) {
      const std::string& text =
          std::ranges::max_element(spellings, {}, [](const auto& entry) { return entry.second; })->first;
      values.push_back(usual[key] = text);
      const Value typed = is_mixed && !data::spells_non_finite(text) ? Value::read(text) : Value(text);
      settings["choices"].push_back(typed.json());
    }
    for (std::size_t row = 0; row < column.size(); ++row) cells[row] = usual[key_of(column[row])];
  }

  Json json_of(const std::string& value) const {
    return settings.contains("choices") ? settings["choices"][position(values, value).value()]
                                        : Value::read(value).json();
  }

  bool can_be_a_parent() const {
    return values.size() <= 32 && (settings.contains("choices") || settings.contains("integer"));
  }
};

/// The values of `parent` with which `child` is filled in, if it is blank with every other. Otherwise none.
Strings enabling_values(const ObservedVariable& parent, const ObservedVariable& child,
                        const std::vector<data::TrialState>& states) {
  std::unordered_set<std::string_view> with_child;
  std::unordered_set<std::string_view> without_child;
  for (std::size_t row = 0; row < states.size(); ++row) {
    const std::string& value = parent.cells[row];
    if (!child.cells[row].empty()) {
      if (value.empty() || without_child.contains(value)) return {};
      with_child.insert(value);
    } else if (states[row] == data::TrialState::complete) {
      if (with_child.contains(value)) return {};
      without_child.insert(value);
    }
  }
  Strings values = parent.values;
  std::erase_if(values, [&](const std::string& value) { return !with_child.contains(value); });
  return values;
}

void explain_blanks(ObservedVariable& child, const std::vector<ObservedVariable>& all,
                    const std::vector<data::TrialState>& states) {
  std::size_t fewest_values = SIZE_MAX;
  for (const ObservedVariable& parent : all) {
    // A parent is filled in more often than its child, so conditions form no cycle. The fewer its values, the less
    // likely it is to explain the blanks by chance.
    if (parent.filled <= child.filled || !parent.can_be_a_parent() || parent.values.size() >= fewest_values) continue;
    const Strings values = enabling_values(parent, child, states);
    if (values.empty()) continue;
    child.settings["when"] = Json::object();
    for (const std::string& value : values) child.settings["when"][parent.name].push_back(parent.json_of(value));
    fewest_values = parent.values.size();
  }
  if (!child.settings.contains("when")) child.settings["optional"] = true;
}

}  // namespace

Json infer_variables(const data::Frame& table, const std::vector<ColumnRole>& columns) {
  const std::vector<data::TrialState> states = data::trial_states(table);
  std::vector<ObservedVariable> variables;
  for (const ColumnRole& column : columns) variables.emplace_back(table, column);
  Json result;
  for (ObservedVariable& variable : variables) {
    bool has_blanks = false;
    for (std::size_t row = 0; row < states.size(); ++row)
      has_blanks = has_blanks || (states[row] == data::TrialState::complete && variable.cells[row].empty());
    if (has_blanks) explain_blanks(variable, variables, states);
    result[variable.name] = variable.settings.size() == 1 ? variable.settings["choices"] : variable.settings;
  }
  return result;
}

}  // namespace archcast::io
