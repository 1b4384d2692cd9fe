#pragma once

// The outputs for tasks that have no labels yet.

#include <map>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "model/examples.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

using TaskRows = std::map<std::string, std::vector<data::Observation>>;

/// Adds the shared output for a label of which each of these tasks has an output. With task features, it adds one for a
/// task that those describe too. `support` is what the rows of all tasks have seen.
void add_new_task_outputs(Predictor& predictor, const data::Dataset& dataset, const data::LabelSpec& label,
                          const TaskRows& tasks, const Support& support, const Runner& runner);

/// Adds the shared output for one that serves any task through the network. `output` is its position, in the examples
/// too.
void add_typical_task(Predictor& predictor, std::size_t output, const Examples& examples, const Runner& runner);

}  // namespace archcast::model
