#pragma once

// The conditions of a measurement are its batch, threads, precision and backend. Rows are repeats only if those agree.
// Where they vary within one hardware or task, each combination becomes a context of its own, such as "box/batch=4".

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/frame.hpp"

namespace archcast::data {

/// A hardware or task, with its conditions told apart from its name.
struct Setup {
  std::string name;
  std::map<std::string, std::string> conditions;

  /// From a context's name, and conditions as Context has them. Those in the name take precedence.
  static Setup parse(const std::string& context, const std::string& conditions = "");
  /// The first condition that both state, and state differently.
  std::optional<std::string> first_conflict(const Setup& other) const;
};

/// Those of a context's conditions that a label depends on: all for hardware, and only the precision for a task.
std::string conditions_for(Per per, const Context& context);

/// The columns of a table that hold conditions.
class ConditionColumns {
 public:
  explicit ConditionColumns(const Frame& table);

  /// By condition.
  const std::map<std::string, std::size_t>& columns() const { return columns_; }
  /// The row's conditions, as Context has them.
  std::string of(std::size_t row) const;
  /// `names` has the hardware or task of each row. This adds to each name those of the `wanted` conditions that vary
  /// among its rows. Only the rows that are `counted` can make a condition vary.
  Strings qualify(Strings names, const Strings& wanted, const std::vector<bool>& counted) const;

 private:
  std::string value(std::size_t row, std::size_t column) const;

  const Frame& table_;
  std::map<std::string, std::size_t> columns_;
};

/// Gives the rows of each condition a context of their own, in the dataset and in the table that it was parsed from.
/// Labels that depend on hardware are always split by condition, and those of a task by precision. Beyond that, a label
/// is split only if its repeats differ with the condition. One that had no context then gets hardware or a task.
void separate_conditions(Frame& table, Dataset& dataset, const Runner& runner);

/// The same for a table of layers, blocks or networks, whose backends are kept apart already.
void separate_profile_conditions(Frame& table);

/// separate_conditions(), a UserError for a hidden condition, and then warn_of_pooling().
void check_conditions(Frame& table, Dataset& dataset, const Runner& runner);

/// What the key of a column that the user has ruled out starts with.
inline constexpr const char* ignored_prefix = "ignored_";

}  // namespace archcast::data
