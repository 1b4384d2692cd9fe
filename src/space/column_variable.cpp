#include "space/column_variable.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "space/settings.hpp"

namespace archcast::space {
namespace {

/// The values that sampling and search take: evenly spaced on the range's scale, and no longer than they need be.
std::vector<double> grid_over(const NumberVariable& range) {
  constexpr int steps = 1000;
  const auto at = [&](double step) {
    return range.logarithmic ? range.least * std::pow(range.most / range.least, step / steps)
                             : std::lerp(range.least, range.most, step / steps);
  };
  std::set<double> values{range.least, range.most};
  for (int step = 1; step < steps; ++step) {
    const double spacing = at(step + 1) - at(step);
    const int decimals = range.integer ? 0 : static_cast<int>(std::ceil(-std::log10(std::max(spacing, 1e-99))));
    const double rounded = parse_number(fmt::format("{:.{}f}", at(step), std::max(decimals, 0))).value();
    values.insert(std::clamp(rounded + 0.0, range.least, range.most));  // Adding 0 turns -0 into 0.
  }
  return {values.begin(), values.end()};
}

void read_range(const Json& settings, const std::string& key, ColumnVariable& variable) {
  if (!settings.contains("low") || !settings.contains("high")) fail("{} needs choices, or both low and high", key);
  NumberVariable range{.name = variable.name,
                       .integer = flag_in(settings.value("integer", Json(false)), key + ".integer"),
                       .logarithmic = flag_in(settings.value("log", Json(false)), key + ".log"),
                       .least = number_in(settings["low"], key + ".low"),
                       .most = number_in(settings["high"], key + ".high"),
                       .continuous = true};
  if (range.least >= range.most) fail("{}.low must be below its high", key);
  constexpr double largest = 1e15;
  if (std::max(-range.least, range.most) > largest) fail("{} must lie within ±{:g}", key, largest);
  if (range.logarithmic && range.least < 1e-30) fail("{}.low must be above zero, since the scale is logarithmic", key);
  if (range.integer && (range.least != std::floor(range.least) || range.most != std::floor(range.most)))
    fail("{} is an integer, so its low and high must be whole numbers", key);
  range.grid = grid_over(range);
  range.usual = range.grid[range.grid.size() / 2];
  constexpr std::size_t most_bins = 16;
  const std::size_t bins = std::min(range.grid.size(), most_bins);
  for (std::size_t bin = 1; bin < bins; ++bin)
    variable.bin_starts.push_back(range.grid[bin * range.grid.size() / bins]);
  variable.range = std::move(range);
}

/// A null among them makes the variable optional.
void read_choices(const Json& list, const std::string& key, ColumnVariable& variable) {
  if (list.size() > limits::node_matrix) fail("{} has over {} choices", key, limits::node_matrix);
  Cells choices;
  for (const Json& item : list.is_object() ? Json() : list) {
    if (item.is_structured()) fail("{} must be a list of plain values", key);
    if (item.is_null()) {
      variable.optional = true;
    } else if (choices.emplace_back(Value::from_json(item)).blank()) {
      fail("{} has a blank choice; for a variable that may be blank, set optional: true", key);
    }
  }
  if (choices.empty()) fail("{} must be a list that is not empty", key);
  with_place([&] { return key; }, [&] { variable.set_choices(std::move(choices)); });
}

ColumnVariable read_variable(const std::string& name, const Json& settings) {
  const std::string key = "variables." + name;
  ColumnVariable variable{.name = name};
  if (!settings.is_object()) {
    read_choices(settings, key, variable);
    return variable;
  }
  if (settings.contains("choices")) {
    check_keys(settings, {"choices", "when", "optional"}, key);
    read_choices(settings["choices"], key + ".choices", variable);
  } else {
    check_keys(settings, {"choices", "low", "high", "integer", "log", "when", "optional"}, key);
    read_range(settings, key, variable);
  }
  variable.optional = variable.optional || flag_in(settings.value("optional", Json(false)), key + ".optional");
  return variable;
}

ColumnVariable::Condition read_condition(const std::vector<ColumnVariable>& variables, const std::string& name,
                                         const Json& values, const std::string& key) {
  Strings names;
  for (const ColumnVariable& variable : variables) names.push_back(variable.name);
  const auto index = position(names, name);
  if (!index) fail("{} names the unknown variable {}{}", key, excerpt(name), did_you_mean(name, names));
  const ColumnVariable& parent = variables[*index];
  if (parent.range && !parent.range->integer)
    fail("{} names {}, and a condition needs a variable of choices or whole numbers", key, name);
  ColumnVariable::Condition condition{*index};
  for (const std::string& text : texts_in(values, fmt::format("{}.{}", key, name))) {
    with_place([&] { return key; },
               [&] {
                 condition.values.push_back(parent.range ? number_in(text, name) : parent.require_choice(text));
                 if (parent.range) parent.range->check(condition.values.back());
               });
  }
  return condition;
}

}  // namespace

std::int16_t ColumnVariable::bin_of(double number) const {
  return static_cast<std::int16_t>(std::ranges::upper_bound(bin_starts, number) - bin_starts.begin());
}

bool ColumnVariable::ordered() const {
  std::set<double> numbers;
  for (const Value& choice : choices) {
    const auto number = choice.number();
    if (number && (choice.is_number() || format_number(*number) == choice.text())) numbers.insert(*number);
  }
  return !choices.empty() && numbers.size() == choices.size();
}

Strings ColumnVariable::choice_keys() const {
  Strings keys;
  for (const Value& choice : choices) {
    const auto number = choice.number();
    keys.push_back(choice.is_number() && number && by_number.count(*number) == 1 ? format_number(*number)
                                                                                 : choice.text());
  }
  return keys;
}

void ColumnVariable::set_choices(Cells values) {
  choices = std::move(values);
  if (ordered()) std::ranges::stable_sort(choices, {}, &Value::number);
  for (std::size_t at = 0; at < choices.size(); ++at) {
    const Value& choice = choices[at];
    if (!by_text.emplace(choice.text(), at).second) fail("it has the choice {} twice", excerpt(choice.text()));
    by_folded_text.emplace(folded(choice.text()), at);
    if (const auto number = choice.number()) by_number.emplace(*number, at);
  }
}

std::optional<std::int16_t> ColumnVariable::find_choice(const Value& value) const {
  const auto number = value.number();
  const std::string spelling = value.literal();
  if (const auto found = by_text.find(spelling); found != by_text.end()) return found->second;
  if (number && by_number.contains(*number)) return by_number.lower_bound(*number)->second;
  if ((number == 0 || number == 1) && by_text.contains(number == 1 ? "true" : "false"))
    return by_text.at(number == 1 ? "true" : "false");
  if (const std::string key = folded(spelling); by_folded_text.count(key) == 1) return by_folded_text.find(key)->second;
  return std::nullopt;
}

std::int16_t ColumnVariable::require_choice(const Value& value) const {
  const auto choice = find_choice(value);
  if (!choice) fail("{} {} is not one of its choices ({})", name, excerpt(value.text()), listing(texts_of(choices)));
  return *choice;
}

std::vector<ColumnVariable> read_variables(const Json& variables) {
  if (!variables.is_object() || variables.empty())
    fail(
        "a space of columns needs a map of variables, as in {{kind: columns, variables: {{act: [relu, gelu]}}}}; "
        "`archcast init` writes one for a table");
  if (variables.size() > limits::variables)
    fail("it has {} variables, and the most is {}", variables.size(), limits::variables);
  std::vector<ColumnVariable> result;
  for (const auto& [name, settings] : variables.items()) result.push_back(read_variable(name, settings));
  for (ColumnVariable& variable : result) {
    const std::string key = fmt::format("variables.{}.when", variable.name);
    const Json& settings = variables[variable.name];
    if (!settings.contains("when")) continue;
    if (!settings["when"].is_object()) fail("{} must map variables to their values, as in {{depth: [3, 4]}}", key);
    for (const auto& [name, values] : settings["when"].items())
      variable.conditions.push_back(read_condition(result, name, values, key));
  }
  const auto widest = std::ranges::max_element(result, {}, &ColumnVariable::levels);
  if (result.size() * widest->levels() > limits::node_matrix)
    fail("its {} variables times the {} choices of {} are over the limit of {}", result.size(), widest->levels(),
         widest->name, limits::node_matrix);
  return result;
}

Json describe_variables(const std::vector<ColumnVariable>& variables) {
  Json all;
  for (const ColumnVariable& variable : variables) {
    const auto& range = variable.range;
    Json one = range ? Json{{"low", range->least},
                            {"high", range->most},
                            {"integer", range->integer},
                            {"log", range->logarithmic}}
                     : Json::object();
    for (const Value& choice : variable.choices) one["choices"].push_back(choice.json());
    for (const auto& [parent, values] : variable.conditions) {
      const ColumnVariable& other = variables[parent];
      const Strings keys = other.choice_keys();
      for (const double value : values)
        one["when"][other.name].push_back(other.range ? format_number(value) : keys[static_cast<std::size_t>(value)]);
    }
    if (variable.optional) one["optional"] = true;
    all[variable.name] = std::move(one);
  }
  return all;
}

void infer_choice_types(Json& variables) {
  for (Json& variable : variables) {
    if (!variable.contains("choices")) continue;
    Cells values;
    for (const Json& choice : variable["choices"]) values.push_back(Value::read(Value::from_json(choice).text()));
    const auto all_are = [&](const auto& test) { return std::ranges::all_of(values, test); };
    const bool all_truths = all_are([](const Value& value) { return value.type() == Value::Type::truth; });
    const bool all_reals =
        all_are(&Value::is_number) && !all_are([](const Value& value) { return value.type() == Value::Type::integer; });
    for (std::size_t at = 0; at < values.size(); ++at) {
      // Features are in the order of the choices' texts, so a choice keeps its text if its type would change that.
      const Json typed = (all_reals ? values[at].as(Value::Type::real) : values[at]).json();
      if (all_truths || all_reals || typed.dump() == values[at].text()) variable["choices"][at] = typed;
    }
  }
}

std::vector<std::size_t> dependency_order(const std::vector<ColumnVariable>& variables) {
  std::vector<std::size_t> order;
  std::vector<bool> placed(variables.size());
  while (order.size() < variables.size()) {
    const std::size_t before = order.size();
    for (std::size_t index = 0; index < variables.size(); ++index) {
      const auto is_placed = [&](const ColumnVariable::Condition& condition) -> bool {
        return placed[condition.parent];
      };
      if (placed[index] || !std::ranges::all_of(variables[index].conditions, is_placed)) continue;
      placed[index] = true;
      order.push_back(index);
    }
    if (order.size() == before)
      fail("variables.{}.when leads to conditions that form a cycle",
           variables[std::ranges::find(placed, false) - placed.begin()].name);
  }
  return order;
}

std::vector<double> as_numbers(const Strings& choices) {
  std::vector<double> numbers;
  for (const std::string& choice : choices) {
    const auto number = parse_number(choice);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace archcast::space
