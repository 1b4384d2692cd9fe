#pragma once

// Which choices depend on the task, as the model sees it.
//
// Each known task ranks the same random architectures, and a sum with one term for each variable is fitted to its
// ranks. A variable depends on the task as far as its term differs between them.

#include <cstdint>
#include <string>
#include <vector>

#include "model/predictor.hpp"

namespace archcast::eval {

struct VariableByTask {
  struct Best {
    std::string choice;
    Strings tasks;
  };

  std::string name;
  double share = 0;        ///< Of the variance of a task's ranks: that of its term around the mean of all tasks'.
  std::vector<Best> best;  ///< The choices that are best on some task, the most common first.
};

struct TaskDependence {
  std::size_t tasks = 0;
  bool has_direction = false;  ///< Otherwise "best" stands for the highest label.
  double share = 0;  ///< Of the variance of a task's ranks: that around the mean of all tasks', interactions included.
  std::vector<VariableByTask> variables;  ///< The largest share first.
};

/// It has no variables unless the predictor knows the label on two tasks or more by name.
TaskDependence find_task_dependence(const model::Predictor& predictor, const data::LabelSpec& label, std::uint64_t seed,
                                    const Runner& runner);

}  // namespace archcast::eval
