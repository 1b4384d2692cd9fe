// Puts runs to use in the space that a caller names.
#pragma once

#include "api/run/run.hpp"
#include "io/input.hpp"

namespace archcast::api {

/// The runs' predictors, all in one space: the `space` that a user names, which may narrow theirs or be blank, or else
/// the first that has points. A run of another space gives those of its outputs that read only graphs, as a device's
/// run does. With no run, this is one predictor that only knows the space. Throws a UserError for a run that does not
/// suit.
std::vector<model::Predictor> predictors_of(const Runs& runs, const std::string& space, const Runner& runner);

/// The run for rows of that `space`, or of the one that their `table` states, as a model's config.json does. Nothing if
/// the run serves as it is.
std::optional<Run> run_for_space(const Run& run, std::string space, const io::Input& table, const Runner& runner);

}  // namespace archcast::api
