#include "api/study/trial_log.hpp"

#include <algorithm>
#include <ranges>

#include "api/result_columns.hpp"
#include "api/study/trial_columns.hpp"
#include "core/error.hpp"
#include "data/label_table.hpp"
#include "data/variable_columns.hpp"

namespace archcast::api {
namespace {

constexpr const char* cancelled_state = "cancelled";

/// The columns of subjects and labels. A variable keeps its plain name unless the table needs that for something else.
data::Frame labelled_rows(const space::Space& space, const std::vector<space::Architecture>& architectures,
                          const std::vector<const search::Labels*>& labels, const data::Context& context,
                          const Path& out) {
  const data::Frame plain = table_of(space, architectures, out);
  data::Frame table = plain;
  table.keep_columns([](std::size_t /*column*/) { return false; });
  for (std::size_t column = 0; column < plain.headers().size(); ++column) {
    const std::string& header = plain.headers()[column];
    const bool is_taken = column < space.columns().size() && position(bookkeeping_columns(), plain.keys()[column]);
    table.add_column(is_taken ? data::variable_key(header) : header, plain.cells(column));
  }
  std::map<std::string, Cells> columns;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    for (const auto& [name, value] : *labels[row]) columns.try_emplace(name, labels.size()).first->second[row] = value;
  }
  for (auto& [name, cells] : columns) table.set_column(name, std::move(cells));
  for (const data::Per per : {data::Per::task, data::Per::hardware}) {
    if (!context.name(per).empty()) table.fill_column(data::noun_of(per), context.name(per));
  }
  return table;
}

Value count_or_blank(int count) { return count > 0 ? Value(count) : Value::blank_of(Value::Type::integer); }

int trial_number(const data::Frame& table, std::size_t row) {
  const std::size_t column = table.require(number_column);
  const long number = parse_integer(table.text(row, column)).value_or(0);
  if (number < 1 || number > most_steps) fail("{}: each trial needs a number, from 1 up", table.place(row, column));
  return static_cast<int>(number);
}

int steps_in(const data::Frame& table, std::size_t row, const char* header) {
  const data::Frame::Column column = table.find(header);
  if (table.cell(row, column).blank()) return 0;
  return with_place([&] { return table.place(row, column); },
                    [&] { return step_number(table.cell(row, column).number().value_or(unmeasured)); });
}

data::TrialState logged_state(const data::Frame& table, std::size_t row) {
  using enum data::TrialState;
  const std::size_t column = table.require("state");
  for (const data::TrialState state : {complete, failed, stopped, unfinished}) {
    if (lower(table.text(row, column)) == data::name_of(state)) return state;
  }
  fail("{}: {} is not complete, stopped, failed or {}", table.place(row, column), excerpt(table.text(row, column)),
       cancelled_state);
}

std::vector<data::LabelSpec> logged_labels(const data::Frame& table, const space::Space& space) {
  std::vector<data::LabelSpec> labels;
  for (const std::string& key : table.keys()) {
    if (!is_reserved_label(space, key)) labels.push_back(data::default_label(key));
  }
  return labels;
}

data::Frame joined_by_trial(data::Frame table, const data::Frame& more) {
  if (more.empty()) return table;
  table.append(more);
  Indices order = first_indices(table.rows());
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return trial_number(table, row); });
  return table.select(order);
}

}  // namespace

int LoggedTrial::steps_taken(int whole) const {
  if (!trial.readings.empty()) return std::max(trial.readings.back().step, 1);
  return trial.state == data::TrialState::complete ? std::max(whole, 1) : 1;
}

std::size_t TrialLog::read(const TrialTables& tables) {
  if (tables.trials.empty()) {
    read_curves(tables.curves);
    return 0;
  }
  data::Frame table = tables.trials;
  for (const std::string& name : space::variable_names(space_->spec())) {
    if (const auto column = data::find_variable(table, name)) table.alias(*column, data::variable_key(name));
  }
  const data::VariableColumns variables(table, *space_);
  std::set<int> numbers;
  Indices kept;
  Indices aside;
  std::size_t beyond = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const int number = trial_number(table, row);
    if (!numbers.insert(number).second) fail("{}: each trial needs a number of its own", table.place(row));
    if (lower(table.text(row, table.require("state"))) == cancelled_state) {
      last_cancelled_ = std::max(last_cancelled_, number);
    } else if (!variables.holds(row)) {
      ++beyond;
      steps_aside_ += std::max(1, steps_in(table, row, steps_taken_column));
    } else {
      kept.push_back(row);
      continue;
    }
    aside.push_back(row);
    numbers_aside_.insert(number);
  }
  aside_.trials = tables.trials.select(aside);
  table = table.select(kept);

  const std::vector<data::Subject> subjects = data::parse_subjects(table, *space_);
  const std::vector<data::LabelSpec> labels = logged_labels(table, *space_);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    LoggedTrial logged{{subjects[row].architecture, {}, logged_state(table, row)},
                       table.number(row, table.find(seconds_column)),
                       steps_in(table, row, best_step_column)};
    if (std::ranges::count(logged.trial.architecture.numbers, space::unstated) > 0)
      fail("{}: it has no {}", table.place(row), space::resolution_variable);
    for (const data::LabelSpec& label : labels) {
      const std::size_t column = table.require(label.name);
      if (logged.trial.state != data::TrialState::failed && !table.cell(row, column).blank())
        logged.trial.labels[label.name] = data::parse_label_cell(table, row, column, label);
    }
    latest_[logged.trial.architecture] = trial_number(table, row);
    trials_[trial_number(table, row)] = std::move(logged);
  }
  read_curves(tables.curves);
  return beyond;
}

void TrialLog::read_curves(const data::Frame& curves) {
  std::vector<data::LabelSpec> labels = logged_labels(curves, *space_);
  std::erase_if(labels, [](const data::LabelSpec& label) { return label.name == step_column; });
  Indices aside;
  for (std::size_t row = 0; row < curves.rows(); ++row) {
    const int number = trial_number(curves, row);
    if (!trials_.contains(number)) {
      aside.push_back(row);
      numbers_aside_.insert(number);
      continue;
    }
    with_place([&] { return curves.place(row); },
               [&, reading = reading_in(curves, row, labels)] { at(number).trial.add(reading); });
  }
  aside_.curves = curves.select(aside);
  // A trial that was running at a kill has only its curve.
  const data::Frame::Column state = curves.find("state");
  for (std::size_t row = 0; state && row < aside.size(); ++row) {
    if (aside_.curves.text(row, state) == data::name_of(data::TrialState::unfinished))
      aside_.curves.set(row, *state, cancelled_state);
  }
}

TrialTables TrialLog::tables_of(const Rows& rows, const data::Context& context, const Path& out) const {
  struct Columns {
    std::vector<space::Architecture> architectures;
    std::vector<const search::Labels*> labels;
    Cells numbers, states, seconds, steps;
  };
  Columns of_trials;
  Columns of_curves;
  Cells best_steps;
  for (const auto& [number, logged] : rows) {
    const search::Trial& trial = logged->trial;
    const auto add = [&](Columns& columns, const search::Labels& labels, double seconds, Value step) {
      columns.architectures.push_back(trial.architecture);
      columns.labels.push_back(&labels);
      columns.numbers.push_back(&columns == &of_curves ? Value(number) : count_or_blank(number));
      columns.states.emplace_back(data::name_of(trial.state));
      columns.seconds.push_back(Value::rounded(seconds, 4));
      columns.steps.push_back(std::move(step));
    };
    add(of_trials, trial.labels, logged->seconds, logged->steps_taken(steps_));
    best_steps.push_back(count_or_blank(logged->best_step));
    for (const search::Reading& reading : trial.readings) add(of_curves, reading.labels, reading.seconds, reading.step);
  }
  const auto frame = [&](Columns& columns, const char* step_header) {
    data::Frame table = labelled_rows(*space_, columns.architectures, columns.labels, context, out);
    table.set_column(number_column, std::move(columns.numbers));
    table.set_column("state", std::move(columns.states));
    table.set_column(seconds_column, std::move(columns.seconds));
    if (steps_ > 0) table.set_column(step_header, std::move(columns.steps));
    return table;
  };
  TrialTables tables{frame(of_trials, steps_taken_column), frame(of_curves, step_column)};
  if (steps_ > 0) tables.trials.set_column(best_step_column, std::move(best_steps));
  return tables;
}

TrialTables TrialLog::tables(const data::Context& context, const Path& out) const {
  Rows rows;
  for (const auto& [number, logged] : trials_) rows.emplace_back(number, &logged);
  TrialTables own = tables_of(rows, context, out);
  return {joined_by_trial(std::move(own.trials), aside_.trials), joined_by_trial(std::move(own.curves), aside_.curves)};
}

TrialTables TrialLog::with_earlier(const std::vector<search::Trial>& earlier, const data::Context& context,
                                   const Path& out) const {
  std::map<int, LoggedTrial> all = trials_;
  for (int at = 0; at < std::ssize(earlier); ++at) all[at - static_cast<int>(earlier.size())] = {earlier[at]};
  Rows rows;
  for (auto& [number, logged] : all) {
    if (logged.is_running()) continue;
    search::Trial& trial = logged.trial;
    if (steps_ > 0 && trial.readings.empty()) trial.add({logged.steps_taken(steps_), logged.seconds, trial.labels});
    rows.emplace_back(number, &logged);
  }
  return tables_of(rows, context, out);
}

int TrialLog::find(const space::Architecture& architecture) const {
  const auto found = latest_.find(architecture);
  return found == latest_.end() ? 0 : found->second;
}

int TrialLog::begin(const space::Architecture& architecture) {
  // A kill leaves gaps where trials were running.
  while (trials_.contains(lowest_free_) || numbers_aside_.contains(lowest_free_)) ++lowest_free_;
  trials_[lowest_free_] = {{architecture, {}, data::TrialState::unfinished}};
  return latest_[architecture] = lowest_free_;
}

void TrialLog::cancel(const std::vector<int>& numbers, const data::Context& context, const Path& out) {
  Rows rows;
  for (const int number : numbers) rows.emplace_back(number, &at(number));
  TrialTables cancelled = tables_of(rows, context, out);
  cancelled.trials.fill_column("state", cancelled_state);
  cancelled.curves.fill_column("state", cancelled_state);
  aside_.trials.append(cancelled.trials);
  aside_.curves.append(cancelled.curves);
  for (const int number : numbers) {
    if (find(at(number).trial.architecture) == number) latest_.erase(at(number).trial.architecture);
    trials_.erase(number);
    numbers_aside_.insert(number);
    last_cancelled_ = std::max(last_cancelled_, number);
  }
}

long TrialLog::steps_taken() const {
  long steps = steps_aside_;
  for (const LoggedTrial& logged : trials_ | std::views::values)
    steps += logged.is_running() ? 0 : logged.steps_taken(steps_);
  return steps;
}

}  // namespace archcast::api
