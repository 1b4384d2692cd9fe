#include "data/trials.hpp"

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "data/variable_columns.hpp"

namespace archcast::data {
namespace {

std::optional<TrialState> state_named(const std::string& text) {
  using enum TrialState;
  static const std::map<std::string, TrialState> names{
      {"complete", complete},   {"completed", complete}, {"finished", complete},    {"ok", complete},
      {"success", complete},    {"fail", failed},        {"failed", failed},        {"crashed", failed},
      {"error", failed},        {"running", unfinished}, {"waiting", unfinished},   {"pending", unfinished},
      {"pruned", stopped},      {"killed", unfinished},  {"preempted", unfinished}, {"cancelled", unfinished},
      {"canceled", unfinished}, {"stopped", stopped},    {"timeout", failed}};
  const auto found = names.find(replace_all(lower(text), "trialstate.", ""));
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

bool is_unknown_state(const std::string& cell) { return !cell.empty() && !state_named(cell); }

void warn_of_unknown_states(const Frame& table, const Runner& runner) {
  const Frame::Column column = state_column(table);
  if (!column) return;
  const Strings& cells = table.texts(*column);
  const auto first = std::ranges::find_if(cells, is_unknown_state);
  if (first == cells.end()) return;
  runner.warn(
      "{}: the state {} is unknown, so the trial counts as unfinished ({}); write complete or failed if it is either",
      table.place(first - cells.begin(), column), excerpt(*first),
      count_of(std::ranges::count_if(cells, is_unknown_state), "such row"));
}

bool is_partial(const Frame& table, std::size_t row, const VariableColumns& variables, const Strings& features) {
  try {
    variables.read(row);
  } catch (const UserError&) {
    return true;
  }
  return std::ranges::any_of(features,
                             [&](const std::string& name) { return table.text(row, table.require(name)).empty(); });
}

}  // namespace

std::string name_of(TrialState state) {
  constexpr std::array names{"complete", "failed", "running", "stopped"};
  return names[static_cast<std::size_t>(state)];
}

void set_states(Frame& table, const Strings& states) {
  const Frame::Column column = state_column(table);
  table.set_column(column ? table.keys()[*column] : (table.find("state") ? "status" : "state"), states);
}

bool spells_non_finite(const std::string& cell) {
  return position({"nan", "inf", "-inf", "infinity", "-infinity"}, lower(cell)).has_value();
}

Frame::Column state_column(const Frame& table) {
  for (const char* header : {"state", "status"}) {
    const Frame::Column column = table.find(header);
    if (!column) continue;
    const Strings& cells = table.texts(*column);
    if (2 * std::ranges::count_if(cells, is_unknown_state) <= std::ssize(cells) - std::ranges::count(cells, ""))
      return column;
  }
  return std::nullopt;
}

std::vector<TrialState> trial_states(const Frame& table, const std::vector<LabelSpec>& labels) {
  std::vector states(table.rows(), TrialState::complete);
  const Frame::Column column = state_column(table);
  for (std::size_t row = 0; column && row < table.rows(); ++row) {
    // A blank stands for a complete trial, as in rows that were added from another table.
    if (!table.text(row, column).empty())
      states[row] = state_named(table.text(row, column)).value_or(TrialState::unfinished);
    const auto has_diverged = [&](const LabelSpec& label) {
      return spells_non_finite(table.text(row, table.find(label.name)));
    };
    if (states[row] == TrialState::complete && std::ranges::any_of(labels, has_diverged))
      states[row] = TrialState::failed;
  }
  return states;
}

void drop_partial_trials(Frame& table, const space::Space& space, const Strings& features, const Runner& runner) {
  warn_of_unknown_states(table, runner);
  const std::vector<TrialState> states = trial_states(table);
  const VariableColumns variables(table, space);
  Indices kept;
  Indices dropped;
  for (std::size_t row = 0; row < table.rows(); ++row)
    (states[row] != TrialState::complete && is_partial(table, row, variables, features) ? dropped : kept)
        .push_back(row);
  if (dropped.empty()) return;
  runner.warn("{}: this trial was not completed and is not a whole point of the space, so it is left out ({})",
              table.place(dropped.front()), count_of(dropped.size(), "such row"));
  table = table.select(kept);
}

void drop_rows_without_graphs(Frame& table, const space::Space& space, const Runner& runner) {
  if (space.built_graphs() == nullptr || table.empty()) return;
  const std::vector<bool> has_graph = space.prepare_graphs(VariableColumns(table, space).read_all({}), runner);
  Indices kept = first_indices(table.rows());
  std::erase_if(kept, [&](std::size_t row) { return !has_graph[row]; });
  if (kept.empty()) fail("{}: {} has failed for every row", table.name(), option_name("network"));
  if (kept.size() < table.rows()) table = table.select(kept);
}

void add_failure_label(Dataset& dataset, const Frame& table, const Runner& runner) {
  const std::vector<TrialState> states = trial_states(table, dataset.labels);
  const auto is_cut_short = [](TrialState state) {
    return state == TrialState::unfinished || state == TrialState::stopped;
  };
  const auto unfinished = std::ranges::count_if(states, is_cut_short);
  if (unfinished > 0)
    runner.note("{}: nothing is learned from {} that did not run to the end", table.name(),
                count_of(unfinished, "trial"));
  std::map<TrialState, int> training;
  for (const std::size_t row : dataset.split.rows(Part::train)) ++training[states[row]];
  constexpr int fewest = 2;
  if (std::min(training[TrialState::failed], training[TrialState::complete]) < fewest ||
      dataset.find_label(failure_label))
    return;
  dataset.labels.push_back(default_label(failure_label));
  std::vector<double>& values = dataset.values.emplace_back();
  for (const TrialState state : states)
    values.push_back(is_cut_short(state) ? unmeasured : static_cast<double>(state == TrialState::failed));
}

}  // namespace archcast::data
