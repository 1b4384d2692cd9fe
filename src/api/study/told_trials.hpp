#pragma once

// The trials in users' own tables.

#include "api/run/run.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"
#include "search/aim.hpp"
#include "search/trial.hpp"

namespace archcast::api {

enum class TrialRows : std::uint8_t {
  /// A row with no label is still running, and one that lies beyond the space is left out.
  whole_table,
  /// The latest results of a loop. Without a column of states, a row with a blank label has failed.
  latest
};

/// The trials, with the labels that the aim names. The aim's context is completed from the table. If the aim has steps,
/// it may be a table of curves.
std::vector<search::Trial> read_trials(const io::Input& file, const Json& identity,
                                       const std::vector<model::Predictor>& predictors, search::Aim& aim,
                                       io::ReadOptions options, const Runner& runner,
                                       TrialRows rows = TrialRows::whole_table);

/// What a running trial says at one step.
struct ToldReading {
  space::Architecture architecture;
  search::Reading reading;
  bool has_diverged = false;  ///< A label that the aim names is blank or infinite.
};

/// From a table of one row.
ToldReading read_reading(const io::Input& row, const Json& identity, const std::vector<model::Predictor>& predictors,
                         const search::Aim& aim, const Runner& runner);

}  // namespace archcast::api
