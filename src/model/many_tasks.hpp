#pragma once

// One model of a label on many tasks. An architecture has an effect that all tasks share. Each task has its own level
// and scale, which may be in its own unit, and a deviation that stays near 0 unless its rows show one.

#include <set>
#include <string>

#include "data/dataset.hpp"
#include "model/examples.hpp"
#include "model/fit.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

/// Whether the label is learned on several tasks that have names and no images.
bool has_named_tasks(const data::Dataset& dataset, std::size_t label);

/// Throws a UserError if one of those tasks has too few rows, or only one value.
void check_named_tasks(const data::Dataset& dataset, std::size_t label);

/// Adds an output that is fitted to the rows of all tasks, one that builds on it for each task that has none yet, and
/// those for new tasks.
void add_named_tasks(Predictor& predictor, const data::Dataset& dataset, std::size_t label, const FitOptions& options,
                     const Runner& runner);

}  // namespace archcast::model
