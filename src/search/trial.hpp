#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/trials.hpp"

namespace archcast::search {

using Labels = std::map<std::string, double>;

/// What a trial has reported at one step.
struct Reading {
  int step = 0;
  double seconds = 0;  ///< Since the trial began.
  Labels labels;
};

/// One attempt to measure an architecture.
struct Trial {
  space::Architecture architecture;
  Labels labels;  ///< Empty unless it is complete or stopped.
  data::TrialState state = data::TrialState::complete;
  std::vector<Reading> readings;  ///< At rising steps.
  Labels predicted;               ///< The costs and predictions that stand for labels which it does not measure.

  /// One at the last step joins that reading. Throws a UserError if the step goes back.
  void add(const Reading& reading);
};

/// By row, the trials in a table of the user's own, whose rows have these `states`. A row with no label is still
/// running. The context gets the table's task and hardware where it names none, and rows of other contexts are left
/// out. Throws a UserError if the table has several to choose from.
std::map<std::size_t, Trial> trials_of_table(const data::Dataset& table, const std::vector<data::TrialState>& states,
                                             data::Context& context);

/// The finished trials among a run's rows that are of this context. If it names no task or hardware, a label counts
/// only if the run has it for just one.
std::vector<Trial> trials_of_run(const data::Dataset& rows, const data::Context& context);

}  // namespace archcast::search
