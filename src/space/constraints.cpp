#include "space/constraints.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace archcast::space {

bool Constraint::holds(std::span<const double> values) const {
  if (std::ranges::any_of(variables, [&](std::size_t variable) { return std::isnan(values[variable]); })) return true;
  const double truth = condition.value(values);
  return truth != 0 && !std::isnan(truth);
}

Constraints::Constraints(const Strings& lines, const std::vector<ColumnVariable>& variables)
    : naming_(variables.size()) {
  if (lines.size() > limits::constraints) fail("require has over {} constraints", limits::constraints);
  constexpr double unlike_any_number = -1e200;
  for (const ColumnVariable& variable : variables) {
    std::vector<double>& values = choice_values_.emplace_back();
    for (const Value& choice : lines.empty() ? Cells() : variable.choices) {
      const bool is_text = choice.type() == Value::Type::text && !variable.ordered();
      values.push_back(is_text
                           ? codes_.try_emplace(choice.text(), unlike_any_number * (1.0 + codes_.size())).first->second
                           : choice.number().value_or(choice.as_double()));
    }
  }
  for (const std::string& line : lines) {
    with_place([&] { return "require " + excerpt(line); },
               [&] {
                 for (int index = 0; add(line, variables, index);) ++index;
               });
  }
}

bool Constraints::add(const std::string& line, const std::vector<ColumnVariable>& variables, int index) {
  Strings names;
  for (const ColumnVariable& variable : variables) names.push_back(variable.name);
  Constraint constraint{line};
  bool names_family = false;
  bool is_past_family = false;

  const auto variable_named = [&](const std::string& name) {
    std::optional<std::size_t> found = position(names, name);
    if (!found && position(names, name + "_0")) {
      names_family = true;
      found = position(names, fmt::format("{}_{}", name, index));
      is_past_family = is_past_family || !found;
      if (!found) found = position(names, name + "_0");
    }
    if (!found && position({"macs", "params", "latency_ms"}, name))
      fail("{} is no variable; limit it in a search, with {}", name, option_name("limit"));
    if (!found)
      fail("there is no variable {}{}{}", excerpt(name), did_you_mean(name, names),
           codes_.contains(name) ? "; put a choice in quotes" : "");
    if (std::ranges::count(constraint.variables, *found) == 0) constraint.variables.push_back(*found);
    const Cells& choices = variables[*found].choices;
    const auto is_coded = [&](const Value& choice) { return codes_.contains(choice.text()); };
    return Expression{[at = *found](std::span<const double> values) { return values[at]; },
                      !choices.empty() && std::ranges::all_of(choices, is_coded)};
  };
  const auto code_of = [&](const std::string& text) {
    const auto texts = codes_ | std::views::keys;
    if (!codes_.contains(text))
      fail("no variable has the choice {}{}", excerpt(text), did_you_mean(text, {texts.begin(), texts.end()}));
    return codes_.at(text);
  };

  constraint.condition = parse_condition(line, {variable_named, code_of});
  if (constraint.variables.empty() || constraint.condition.is_text) fail("it is no condition on any variable");
  if (is_past_family) return false;
  for (const std::size_t variable : constraint.variables) naming_[variable].push_back(all_.size());
  all_.push_back(std::move(constraint));
  return names_family;
}

}  // namespace archcast::space
