#include "api/study/told_trials.hpp"

#include <algorithm>
#include <ranges>

#include "api/run/reading.hpp"
#include "api/study/trial_columns.hpp"
#include "data/conditions.hpp"
#include "data/curves.hpp"
#include "data/label_table.hpp"
#include "data/variable_columns.hpp"
#include "io/columns.hpp"
#include "search/early_stopping.hpp"
#include "search/problem.hpp"

namespace archcast::api {
namespace {

/// Those of the aim's labels that the table has. Costs that the space can count are not read.
std::vector<data::LabelSpec> labels_of_aim(const data::Frame& table, const search::Aim& aim,
                                           const std::vector<model::Predictor>& predictors) {
  Strings names;
  for (const search::Objective& objective : aim.objectives) names.push_back(objective.label);
  for (const search::Bound& bound : aim.bounds) names.push_back(bound.label);
  std::vector<data::LabelSpec> labels;
  for (const std::string& name : names) {
    const std::string key = search::quantity_key(*predictors.front().space, name);
    if (key.empty() || search::is_exact_cost(*predictors.front().space, key) || !table.find(key) ||
        std::ranges::count(labels, key, &data::LabelSpec::name) > 0)
      continue;
    data::LabelSpec& label = labels.emplace_back(data::default_label(key));
    for (const model::Predictor& predictor : predictors) {
      if (const data::LabelSpec* known = predictor.find_label(key)) label = *known;
    }
  }
  // Trials that have all failed need no column of labels.
  const auto states = data::trial_states(table);
  if (labels.empty() && std::ranges::count(states, data::TrialState::complete) == 0) return labels;
  if (labels.empty()) {
    io::refuse_unclear_units(table);
    table.require(names.front());
    fail("{}: it has no label that is a goal or is limited", table.name());
  }
  return labels;
}

/// Writes into the table what TrialRows::latest takes for granted.
void mark_latest_results(data::Frame& table, const std::vector<data::LabelSpec>& labels) {
  Strings states(table.rows());
  for (const data::LabelSpec& label : labels) {
    const std::size_t column = table.require(label.name);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (table.text(row, column).empty()) states[row] = "failed";
    }
  }
  if (!data::state_column(table)) table.set_column("state", states);
}

/// The space may have been narrowed since the table's trials ran.
void drop_rows_beyond(const space::Space& space, data::Frame& table, const Runner& runner) {
  const data::VariableColumns variables(table, space);
  Indices kept = first_indices(table.rows());
  const auto beyond =
      std::ranges::stable_partition(kept, [&](std::size_t row) { return !variables.beyond_space(row); });
  // If no row is left, the table is a wrong one, and reading it says how.
  if (beyond.empty() || beyond.size() == kept.size()) return;
  runner.warn("{}: this value is not in the space, so the trial is left out ({})",
              table.place(beyond.front(), variables.beyond_space(beyond.front())), count_of(beyond.size(), "such row"));
  kept.erase(beyond.begin(), beyond.end());
  table = table.select(kept);
}

/// Makes the table one with a row for each trial, and returns their readings.
std::vector<std::vector<search::Reading>> take_curves(data::Frame& table,
                                                      const std::vector<model::Predictor>& predictors,
                                                      const search::Aim& aim, const Runner& runner) {
  const space::Space& space = *predictors.front().space;
  data::drop_partial_trials(table, space, {}, runner);
  const std::vector<data::LabelSpec> labels = labels_of_aim(table, aim, predictors);
  const data::CurveTable curves(table, data::parse_subjects(table, space), step_column);
  std::vector<std::vector<search::Reading>> readings;
  for (std::size_t training = 0; training < curves.size(); ++training) {
    search::Trial trial;
    for (const std::size_t row : curves.rows(training)) {
      const search::Reading reading = reading_in(table, row, labels);
      if (!reading.labels.empty() && reading.step <= aim.steps) trial.add(reading);
    }
    readings.push_back(std::move(trial.readings));
  }
  table = curves.ends(labels, [&](const data::Context& /*context*/) { return aim.steps; });
  return readings;
}

}  // namespace

std::vector<search::Trial> read_trials(const io::Input& file, const Json& identity,
                                       const std::vector<model::Predictor>& predictors, search::Aim& aim,
                                       io::ReadOptions options, const Runner& runner, TrialRows rows) {
  const model::Predictor& first = predictors.front();
  data::Frame table = read_for_run({file}, identity, first, std::move(options), runner).labels;
  if (table.empty()) fail("{}: it lists no architectures", file.name());
  if (rows == TrialRows::whole_table) drop_rows_beyond(*first.space, table, runner);
  const bool has_curves = aim.steps > 0 && table.find(step_column);
  const auto readings =
      has_curves ? take_curves(table, predictors, aim, runner) : std::vector<std::vector<search::Reading>>();
  if (!has_curves) keep_whole_trials(first, table, runner);
  const std::vector<data::LabelSpec> labels = labels_of_aim(table, aim, predictors);
  if (rows == TrialRows::latest) mark_latest_results(table, labels);
  data::Dataset dataset = data::parse_dataset(table, first.space, labels, runner, data::BlankContexts::allowed);
  for (const model::Predictor& predictor : predictors) complete_subjects(predictor, table, dataset.subjects);
  data::separate_conditions(table, dataset, runner);

  std::vector<search::Trial> trials;
  for (auto& [row, trial] : search::trials_of_table(dataset, data::trial_states(table, dataset.labels), aim.context)) {
    if (has_curves) trial.readings = readings[row];
    if (has_curves && trial.state != data::TrialState::failed) trial.labels = search::best_reading(aim, trial).labels;
    trials.push_back(std::move(trial));
  }
  if (trials.size() < table.rows())
    runner.warn("{}: left out {} of another task or hardware", table.name(),
                count_of(table.rows() - trials.size(), "row"));
  return trials;
}

ToldReading read_reading(const io::Input& row, const Json& identity, const std::vector<model::Predictor>& predictors,
                         const search::Aim& aim, const Runner& runner) {
  const data::Frame table = read_for_run({row}, identity, predictors.front(), {}, runner).labels;
  if (table.rows() != 1) fail("{}: a report is one row, and this has {}", row.name(), table.rows());
  const std::vector<data::LabelSpec> labels = labels_of_aim(table, aim, predictors);
  std::vector<data::Subject> subjects = data::parse_subjects(table, *predictors.front().space, runner);
  for (const model::Predictor& predictor : predictors) complete_subjects(predictor, table, subjects);
  const search::Reading reading = reading_in(table, 0, labels);
  if (reading.step == 0) fail("{}: steps count from 1, so that the last is {}", row.name(), aim.steps);
  return {subjects.front().architecture, reading, reading.labels.size() < labels.size()};
}

}  // namespace archcast::api
