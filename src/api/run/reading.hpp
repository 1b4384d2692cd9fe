#pragma once

// Reads users' tables for a run's predictor.

#include <string>
#include <vector>

#include "api/run/run.hpp"
#include "data/database.hpp"
#include "data/frame.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"

namespace archcast::api {

/// Whether a table may be of another OFA width than the run.
enum class Siblings : std::uint8_t { refused, allowed };

/// Reads a table to use with a run. The mapping, scale and ignored columns in the run's identity apply if the table has
/// those headers.
data::Database read_for_run(const io::Inputs& tables, const Json& identity, const model::Predictor& predictor,
                            io::ReadOptions options, const Runner& runner, Siblings siblings = Siblings::refused);

/// States every number and known feature of the table's subjects. It reads their tasks' descriptions, and the images of
/// tasks that are named by a feature file.
void complete_subjects(const model::Predictor& predictor, const data::Frame& table,
                       std::vector<data::Subject>& subjects);
/// The table's subjects, completed in that way.
std::vector<data::Subject> subjects_for(const model::Predictor& predictor, const data::Frame& table);
/// The same with those of the predictor's labels that the table has. Throws a UserError if it has none.
data::Dataset dataset_for(const model::Predictor& predictor, const data::Frame& table, const Runner& runner);
/// data::drop_partial_trials() for the predictor's variables and features. Of a table of curves, it keeps the ends.
void keep_whole_trials(const model::Predictor& predictor, data::Frame& table, const Runner& runner);
/// dataset_for() a user's table, whose conditions are kept apart, and whose stated costs are checked.
data::Dataset checked_dataset_for(const model::Predictor& predictor, data::Frame& table, const Runner& runner);

/// The table's architectures, with every number stated.
std::vector<space::Architecture> architectures_in(const data::Frame& table, const space::Space& space);

}  // namespace archcast::api
