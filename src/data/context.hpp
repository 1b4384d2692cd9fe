#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "data/label_spec.hpp"
#include "data/tasks.hpp"
#include "space/variable.hpp"

namespace archcast::data {

/// Numbers that describe a task, such as its count of instances, by the keys of their columns.
using Description = std::map<std::string, double>;

/// Such as "classes=2,instances=76000". It is the name of a task that has no other.
std::string spell_description(const Description& description);

/// What an architecture is measured in, or predicted for. Any part may be blank.
struct Context {
  std::string task;
  std::string classes;  ///< The task's classes in name order, separated by spaces.
  std::string hardware;
  std::shared_ptr<const ClassFeatures> images;  ///< The features of a task that is given by its own images.
  std::string conditions;   ///< Those that its row states, such as "batch=4/threads=1". See conditions.hpp.
  Description description;  ///< That of the task.

  /// A task that has no name goes by its classes.
  const std::string& task_name() const { return task.empty() ? classes : task; }

  /// The name of the part that a label depends on.
  const std::string& name(Per per) const {
    static const std::string nothing;
    if (per == Per::none) return nothing;
    return per == Per::task ? task_name() : hardware;
  }

  /// This context, with the task and the hardware of `chosen` as far as that names any.
  Context overridden_by(const Context& chosen) const {
    Context result = chosen.task_name().empty() ? *this : chosen;
    // A table may describe the task that the caller names.
    if (result.description.empty() && !description.empty() &&
        (task == result.task || task == spell_description(description)))
      result.description = description;
    result.hardware = chosen.hardware.empty() ? hardware : chosen.hardware;
    // A row's conditions say nothing about other hardware than its own.
    result.conditions = hardware.empty() || hardware == result.hardware ? conditions : "";
    return result;
  }

  auto operator<=>(const Context&) const = default;
};

/// What a label is a measurement of.
struct Subject {
  space::Architecture architecture;
  Context context;

  auto operator<=>(const Subject&) const = default;
};

inline std::vector<space::Architecture> architectures_of(std::span<const Subject> subjects) {
  std::vector<space::Architecture> architectures;
  architectures.reserve(subjects.size());
  for (const Subject& subject : subjects) architectures.push_back(subject.architecture);
  return architectures;
}

/// Says where a row came from, for messages. Its result is such as `phones.csv, line 41`.
using RowPlace = std::function<std::string(std::size_t row)>;

/// The place of a row that came from no file.
inline std::string numbered_row(std::size_t row) { return "row " + std::to_string(row + 1); }

}  // namespace archcast::data
