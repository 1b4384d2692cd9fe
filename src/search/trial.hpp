#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/trials.hpp"

namespace archcast::search {

using Labels = std::map<std::string, double>;

/// One attempt to measure an architecture.
struct Trial {
  space::Architecture architecture;
  Labels labels;  ///< Empty unless it is complete.
  data::TrialState state = data::TrialState::complete;
};

/// The trials in a table of the user's own, whose rows have these `states`. A row with no label is still running. The
/// context gets the table's task and hardware where it names none, and rows of other contexts are left out. Throws a
/// UserError if the table has several to choose from.
std::vector<Trial> trials_of_table(const data::Dataset& table, const std::vector<data::TrialState>& states,
                                   data::Context& context);

/// The finished trials among a run's rows that are of this context. If it names no task or hardware, a label counts
/// only if the run has it for just one.
std::vector<Trial> trials_of_run(const data::Dataset& rows, const data::Context& context);

}  // namespace archcast::search
