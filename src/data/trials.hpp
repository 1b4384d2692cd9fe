// Tuners such as Optuna and Weights & Biases list every trial, and say in a column `state` how it ended.
#pragma once

#include "core/runner.hpp"
#include "data/dataset.hpp"
#include "data/frame.hpp"

namespace archcast::data {

/// An unfinished trial is waiting or running, and a stopped one was ended early because it promised little. Neither
/// says anything about failure, and any result that they have is not final.
enum class TrialState : std::uint8_t { complete, failed, unfinished, stopped };

/// As a table spells it.
std::string name_of(TrialState state);
/// Fills the table's column of states, which it adds if there is none.
void set_states(Frame& table, const Strings& states);

/// Whether the cell is NaN or an infinity, which is what a diverged trial reports.
bool spells_non_finite(const std::string& cell);

/// The column `state` or `status`, if at least half of its filled cells are states of trials.
Frame::Column state_column(const Frame& table);

/// For each row. All are complete in a table with no such column. In one that has it, a trial with NaN or infinity for
/// one of the `labels` has failed, and one in an unknown state is unfinished.
std::vector<TrialState> trial_states(const Frame& table, const std::vector<LabelSpec>& labels = {});

/// Leaves out, with a warning, the trials that were not completed and lack a variable or one of the known `features`.
void drop_partial_trials(Frame& table, const space::Space& space, const Strings& features, const Runner& runner);

/// Has the user's function make the graphs of the table's points, and leaves out the rows for which it fails.
void drop_rows_without_graphs(Frame& table, const space::Space& space, const Runner& runner);

/// Adds the label `failure_chance` to the table's dataset, if enough of its training rows failed and enough did not.
void add_failure_label(Dataset& dataset, const Frame& table, const Runner& runner);

}  // namespace archcast::data
