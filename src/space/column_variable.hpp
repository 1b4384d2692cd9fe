#pragma once

#include <optional>
#include <string>
#include <vector>

#include <map>
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/value.hpp"
#include "space/variable.hpp"

namespace archcast::space {

/// A variable that has a column of its own in a table.
struct ColumnVariable {
  /// The variable is active only if its parent is, and has one of the values.
  struct Condition {
    std::size_t parent = 0;
    std::vector<double> values;  ///< Positions among the parent's choices, or its numbers.
  };

  std::string name;
  Cells choices;  ///< Empty for a range of numbers. If they are ordered(), they are in rising order.
  std::optional<NumberVariable> range;
  /// The score model needs choices, so a range is cut into bins. These are the least values of all but the first.
  std::vector<double> bin_starts;
  std::vector<Condition> conditions;  ///< All must hold.
  bool optional = false;              ///< It may be blank even where it is active.
  /// It is a size of the network's input, such as the batch, and no part of its design. A blank has the usual number.
  bool is_size = false;

  /// The number of its choices or bins.
  int levels() const { return static_cast<int>(range ? bin_starts.size() + 1 : choices.size()); }
  std::int16_t bin_of(double number) const;
  /// Whether its choices are all different numbers, or the texts that programs write for numbers.
  bool ordered() const;
  /// A distinct text for each choice, which does not depend on its type.
  Strings choice_keys() const;
  /// The choice with this spelling or value, or else the one that folded() makes the same.
  std::optional<std::int16_t> find_choice(const Value& value) const;
  /// Throws a UserError if there is none.
  std::int16_t require_choice(const Value& value) const;
  /// Sets the choices, and sorts them if they are ordered(). Throws a UserError for one that is there twice.
  void set_choices(Cells values);

  // The positions of the choices, which set_choices() fills in.
  std::map<std::string, std::int16_t> by_text;
  std::multimap<double, std::int16_t> by_number;
  std::multimap<std::string, std::int16_t> by_folded_text;
};

/// Reads the map `variables` of a config. Throws a UserError that names the key of a mistake.
std::vector<ColumnVariable> read_variables(const Json& variables);
/// The same map in one standard form.
Json describe_variables(const std::vector<ColumnVariable>& variables);

/// Gives types to the choices in such a map that holds them all as text, as files before model version 3 do.
void infer_choice_types(Json& variables);

/// The positions of the variables, each after those that it depends on. Throws a UserError if conditions form a cycle.
std::vector<std::size_t> dependency_order(const std::vector<ColumnVariable>& variables);

/// The choices as numbers. Empty unless all of them are.
std::vector<double> as_numbers(const Strings& choices);

}  // namespace archcast::space
