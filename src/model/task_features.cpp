#include "model/task_features.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"

namespace archcast::model {

TaskFeatures TaskFeatures::fit(const data::Dataset& dataset) {
  TaskFeatures features;
  if (dataset.task_features.empty()) return features;
  for (const std::string& name : dataset.task_features) features.columns.push_back({name, true});
  std::set<std::string> learned;
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    if (dataset.labels[label].per != data::Per::task) continue;
    for (const auto& task : dataset.observations(label, dataset.split.learned())) learned.insert(task.first);
    for (const auto& [name, observations] : dataset.observations(label, dataset.all_rows())) {
      const std::size_t row = observations.front().row;
      const data::Description& description = features.tasks[name] = dataset.subjects[row].context.description;
      for (Column& column : features.columns) {
        if (!description.contains(column.name))
          fail("{}: no row of the task {} gives its {}, which is among data.task_features", dataset.place(row),
               excerpt(name), column.name);
        if (learned.contains(name) && description.at(column.name) <= 0) column.logarithmic = false;
      }
    }
  }
  if (learned.size() < 2)
    fail("{}: data.task_features needs a label that is learned on two tasks or more, and there is {}", dataset.name,
         learned.empty() ? "none that depends on the task" : "only one task");
  return features;
}

Strings TaskFeatures::names() const {
  Strings result;
  for (const Column& column : columns) result.push_back(column.name);
  return result;
}

bool TaskFeatures::describes(const data::Context& context) const {
  return !empty() && (!context.description.empty() || tasks.contains(context.task_name()));
}

void TaskFeatures::check(const data::Context& context) const {
  const auto known = tasks.find(context.task_name());
  if (known == tasks.end()) return;
  for (const auto& [name, value] : known->second) {
    if (const auto given = context.description.find(name); given != context.description.end() && given->second != value)
      fail("the run knows the task {} with {} {}, and not {}; give another task another name", excerpt(known->first),
           name, value, given->second);
  }
}

TaskCode TaskFeatures::code(const data::Context& context) const {
  const auto known = tasks.find(context.task_name());
  const data::Description& description = known != tasks.end() ? known->second : context.description;
  TaskCode code;
  for (const auto& [name, logarithmic] : columns) {
    const auto given = description.find(name);
    if (given == description.end())
      fail("the task {} is new, and its {} is not given. Describe it by columns, or as in {} {}",
           excerpt(context.task_name()), name, option_name("task"), example());
    constexpr double largest = 1e30;  // Codes are in float32.
    code.push_back(static_cast<float>(logarithmic ? std::log(std::max(given->second, 1 / largest))
                                                  : std::clamp(given->second, -largest, largest)));
  }
  return code;
}

}  // namespace archcast::model
