#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "data/dataset.hpp"
#include "model/encoder.hpp"

namespace archcast::model {

/// The numbers by which a predictor knows tasks. They are the last entries of a task's code.
struct TaskFeatures {
  struct Column {
    std::string name;
    bool logarithmic = false;  ///< It was positive for every task, as counts and sizes are, so its ratios count.
  };
  std::vector<Column> columns;
  std::map<std::string, data::Description> tasks;  ///< Those of the dataset, held-out ones too.

  /// Throws a UserError if a task that has a label lacks a number, or if fewer than two are learned from.
  static TaskFeatures fit(const data::Dataset& dataset);

  bool empty() const { return columns.empty(); }
  Strings names() const;
  /// Whether the context describes its task, or names one of `tasks`.
  bool describes(const data::Context& context) const;
  /// Throws a UserError if the context describes one of `tasks` in another way.
  void check(const data::Context& context) const;
  /// An entry for each column. Throws a UserError if the task lacks a number.
  TaskCode code(const data::Context& context) const;
  /// How users describe a task, for messages.
  std::string example() const { return data::spell_description(tasks.begin()->second); }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskFeatures::Column, name, logarithmic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskFeatures, columns, tasks)

}  // namespace archcast::model
