#include "api/study/trial_log.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/variable_columns.hpp"
#include "io/csv.hpp"

namespace archcast::api {
namespace {

constexpr const char* number_column = "trial";
constexpr const char* state_column = "state";
constexpr const char* seconds_column = "trial_seconds";

const Strings& bookkeeping_columns() {
  static const Strings columns{number_column,
                               state_column,
                               seconds_column,
                               "space",
                               data::input_shape_column,
                               space::input_values_column,
                               space::input_data_column,
                               space::input_mean_column,
                               space::input_std_column};
  return columns;
}

/// A variable keeps its plain name unless the table needs that for something else.
data::Frame with_distinct_variables(const data::Frame& table, const space::Space& space) {
  data::Frame renamed = table;
  renamed.keep_columns([](std::size_t /*column*/) { return false; });
  for (std::size_t column = 0; column < table.headers().size(); ++column) {
    const std::string& header = table.headers()[column];
    const bool is_taken = column < space.columns().size() && position(bookkeeping_columns(), table.keys()[column]);
    renamed.add_column(is_taken ? data::variable_key(header) : header, table.cells(column));
  }
  return renamed;
}

}  // namespace

bool TrialLog::is_reserved(const space::Space& space, const std::string& label) {
  const Strings variables = space::variable_names(space.spec());
  return label.empty() || position(bookkeeping_columns(), label) || position(data::subject_columns(), label) ||
         std::ranges::count(variables, label, data::column_key) > 0 ||
         std::ranges::count(variables, label, data::variable_key) > 0;
}

TrialLog::TrialLog(Path file, space::SpacePtr space, data::Context context)
    : file_(std::move(file)), space_(std::move(space)), context_(std::move(context)) {
  if (!std::filesystem::exists(file_)) return;
  data::Frame table = io::read_csv(file_, {number_column});
  const Strings variables = space::variable_names(space_->spec());
  for (const std::string& name : variables) {
    if (const auto column = data::find_variable(table, name)) table.alias(*column, data::variable_key(name));
  }
  const std::vector<data::Subject> subjects = data::parse_subjects(table, *space_);
  const std::size_t numbers = table.require(number_column);
  const std::size_t states = table.require(state_column);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string state = lower(table.text(row, states));
    if (state != "complete" && state != "failed")
      fail("{}: {} is neither complete nor failed", table.place(row, states), excerpt(state));
    LoggedTrial logged{{subjects[row].architecture}, table.number(row, table.find(seconds_column))};
    if (std::ranges::count(logged.trial.architecture.numbers, space::unstated) > 0)
      fail("{}: it has no {}", table.place(row), space::resolution_variable);
    if (state == "failed") logged.trial.state = data::TrialState::failed;
    for (std::size_t column = 0; column < table.keys().size() && state == "complete"; ++column) {
      const std::string& key = table.keys()[column];
      if (is_reserved(*space_, key) || table.text(row, column).empty()) continue;
      const double value = logged.trial.labels[key] = table.number(row, column);
      with_place([&] { return table.place(row, column); }, [&] { data::default_label(key).check(value); });
    }
    const long number = parse_integer(table.text(row, numbers)).value_or(0);
    if (number < 1 || number > std::numeric_limits<int>::max() || !trials_.emplace(number, std::move(logged)).second)
      fail("{}: each trial needs a number of its own, from 1 up", table.place(row, numbers));
  }
}

void TrialLog::add(int number, LoggedTrial trial) {
  trials_[number] = std::move(trial);
  io::write_csv(file_, table());
}

data::Frame TrialLog::table(const std::vector<search::Trial>& earlier) const {
  std::vector<const search::Trial*> all;
  for (const search::Trial& trial : earlier) {
    if (trial.state != data::TrialState::unfinished) all.push_back(&trial);
  }
  Cells numbers(all.size(), Value::blank_of(Value::Type::integer));
  Cells seconds(all.size(), unmeasured);
  for (const auto& [number, logged] : trials_) {
    all.push_back(&logged.trial);
    numbers.emplace_back(number);
    seconds.push_back(Value::rounded(logged.seconds, 4));
  }

  std::vector<space::Architecture> architectures;
  Strings states;
  std::map<std::string, Cells> labels;
  for (const search::Trial* trial : all) {
    for (const auto& [name, value] : trial->labels)
      labels.try_emplace(name, all.size()).first->second[architectures.size()] = value;
    architectures.push_back(trial->architecture);
    states.emplace_back(trial->state == data::TrialState::failed ? "failed" : "complete");
  }
  data::Frame table = with_distinct_variables(table_of(*space_, architectures, file_), *space_);
  for (auto& [name, cells] : labels) table.set_column(name, std::move(cells));
  for (const data::Per per : {data::Per::task, data::Per::hardware}) {
    if (!context_.name(per).empty()) table.set_column(data::noun_of(per), Strings(all.size(), context_.name(per)));
  }
  table.set_column(number_column, std::move(numbers));
  table.set_column(state_column, states);
  table.set_column(seconds_column, std::move(seconds));
  return table;
}

}  // namespace archcast::api
