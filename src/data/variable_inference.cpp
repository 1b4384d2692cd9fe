#include "data/variable_inference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "data/column_roles.hpp"
#include "data/trials.hpp"
#include "data/variable_columns.hpp"

namespace archcast::data {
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
  Json range{{"low", low}, {"high", high}};
  if (whole) range["integer"] = true;
  if (logarithmic) range["log"] = true;
  return range;
}

/// One column, with each number spelled in one way.
struct ObservedVariable {
  std::string name;
  Strings cells;
  Json settings;
  std::size_t filled = 0;  ///< The number of cells that are not blank.
  Strings values;          ///< The distinct ones, in order.

  ObservedVariable(std::string called, Strings column) : name(std::move(called)), cells(std::move(column)) {
    std::ranges::copy_if(cells, std::back_inserter(values), [](const std::string& cell) { return !cell.empty(); });
    filled = values.size();
    const std::vector<double> numbers = space::as_numbers(values);
    if (numbers.empty()) {
      const std::set distinct(values.begin(), values.end());
      settings["choices"] = values = {distinct.begin(), distinct.end()};
      return;
    }
    for (std::string& cell : cells) cell = format_number(parse_number(cell).value_or(unmeasured));
    const std::set distinct(numbers.begin(), numbers.end());
    values.clear();
    for (const double number : distinct) values.push_back(format_number(number));
    const bool whole = std::ranges::all_of(distinct, [](double number) { return number == std::floor(number); });
    const bool consecutive =
        whole && distinct.size() >= 4 && *distinct.rbegin() - *distinct.begin() + 1 == distinct.size();
    // Values that were picked from a list recur.
    const bool from_a_list = distinct.size() <= 3 || (distinct.size() <= 16 && 3 * distinct.size() <= 2 * filled);
    settings = from_a_list && !consecutive ? Json{{"choices", values}} : range_of(numbers, whole);
  }

  bool can_be_a_parent() const {
    return values.size() <= 32 && (settings.contains("choices") || settings.contains("integer"));
  }
};

/// The values of `parent` with which `child` is filled in, if it is blank with every other. Otherwise none.
Strings enabling_values(const ObservedVariable& parent, const ObservedVariable& child,
                        const std::vector<TrialState>& states) {
  std::set<std::string> with_child;
  for (std::size_t row = 0; row < states.size(); ++row) {
    if (!child.cells[row].empty()) with_child.insert(parent.cells[row]);
  }
  for (std::size_t row = 0; row < states.size(); ++row) {
    if (states[row] == TrialState::complete && child.cells[row].empty() && with_child.contains(parent.cells[row]))
      return {};
  }
  if (with_child.contains("")) return {};
  Strings values = parent.values;
  std::erase_if(values, [&](const std::string& value) { return !with_child.contains(value); });
  return values;
}

void explain_blanks(ObservedVariable& child, const std::vector<ObservedVariable>& all,
                    const std::vector<TrialState>& states) {
  std::size_t fewest_values = SIZE_MAX;
  for (const ObservedVariable& parent : all) {
    // A parent is filled in more often than its child, so conditions form no cycle. The fewer its values, the less
    // likely it is to explain the blanks by chance.
    if (parent.filled <= child.filled || !parent.can_be_a_parent() || parent.values.size() >= fewest_values) continue;
    const Strings values = enabling_values(parent, child, states);
    if (values.empty()) continue;
    child.settings["when"] = {{parent.name, values}};
    fewest_values = parent.values.size();
  }
  if (!child.settings.contains("when")) child.settings["optional"] = true;
}

}  // namespace

Json infer_variables(const Frame& table, const Indices& columns) {
  const std::vector<TrialState> states = trial_states(table);
  const std::size_t prefix = is_optuna_table(table) ? variable_prefix.size() : 0;
  std::vector<ObservedVariable> variables;
  for (const std::size_t column : columns) {
    // In a config, a dot separates keys.
    const std::string name = table.headers()[column].substr(prefix);
    variables.emplace_back(name.find_first_of(".:") == std::string::npos ? name : column_key(name),
                           table.texts(column));
  }
  Json result;
  for (ObservedVariable& variable : variables) {
    bool has_blanks = false;
    for (std::size_t row = 0; row < states.size(); ++row)
      has_blanks = has_blanks || (states[row] == TrialState::complete && variable.cells[row].empty());
    if (has_blanks) explain_blanks(variable, variables, states);
    result[variable.name] = variable.settings.size() == 1 ? variable.settings["choices"] : variable.settings;
  }
  return result;
}

}  // namespace archcast::data
