#pragma once

// The columns of tables of trials, and of their curves.

#include "data/frame.hpp"
#include "search/trial.hpp"
#include "space/space.hpp"

namespace archcast::api {

inline constexpr const char* number_column = "trial";
inline constexpr const char* step_column = "step";
/// A trial's last step, and that of its best reading.
inline constexpr const char* steps_taken_column = "trial_steps";
inline constexpr const char* best_step_column = "trial_best_step";
/// The time since a trial began.
inline constexpr const char* seconds_column = "trial_seconds";
inline constexpr int most_steps = 1'000'000'000;

/// Those that a table of trials has besides its subjects and labels.
const Strings& bookkeeping_columns();
/// Whether a label of this name would be taken for one of those, or for a part of a subject.
bool is_reserved_label(const space::Space& space, const std::string& label);

/// Throws a UserError unless it is a whole number from 0 up.
int step_number(double step);

/// The step, the seconds and those of the `labels` that are finite in this row. The seconds may be `unmeasured`.
search::Reading reading_in(const data::Frame& table, std::size_t row, const std::vector<data::LabelSpec>& labels);

}  // namespace archcast::api
