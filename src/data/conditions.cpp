#include "data/conditions.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "core/error.hpp"
#include "data/label_table.hpp"
#include "data/repeats.hpp"

namespace archcast::data {
namespace {

/// Each condition, and the columns that may hold it.
const std::map<std::string, Strings>& condition_headers() {
  static const std::map<std::string, Strings> headers{
      {"batch", {"batch", "batch_size", "batchsize", "bs"}},
      {"threads", {"threads", "num_threads", "n_threads", "nthreads", "thread_count"}},
      {"precision", {"precision", "dtype", "quantization", "quantisation"}},
      {"backend", {"backend", "runtime", "framework", "execution_provider", "provider", "delegate"}}};
  return headers;
}

/// Some of those headers are also the names of results: a classifier's precision, or the runtime of a job.
bool holds_results(const Strings& cells) {
  const auto is_fraction = [](const std::string& cell) { return parse_number(cell) && !parse_integer(cell); };
  return std::ranges::any_of(cells, is_fraction);
}

std::vector<bool> measured_rows(const Dataset& dataset, std::size_t label) {
  std::vector<bool> measured;
  for (const double value : dataset.values[label]) measured.push_back(!std::isnan(value));
  return measured;
}

/// A label that was given no context depends on the hardware or the task if its repeats differ with that.
void find_dependence(const Table& table, Dataset& dataset, std::size_t label, const Runner& runner) {
  LabelSpec& spec = dataset.labels[label];
  const Repeats repeats(dataset, label);
  const auto differs_with = [&](Table::Column column) { return column && repeats.differ_with(table.cells(*column)); };
  if (differs_with(table.find("task")) || differs_with(table.find("classes"))) spec.per = Per::task;
  const ConditionColumns conditions(table);
  if (differs_with(table.find("hardware")) ||
      std::ranges::any_of(conditions.columns() | std::views::values, differs_with))
    spec.per = Per::hardware;
  if (spec.per != Per::none)
    runner.note("{} differs with the {}, so it is learned for each", spec.name, noun_of(spec.per));
}

void separate_label(Table& table, Dataset& dataset, std::size_t label, const Runner& runner) {
  const LabelSpec& spec = dataset.labels[label];
  const ConditionColumns conditions(table);
  // A task that is made of classes goes by those, and cannot carry conditions in its name.
  if (conditions.columns().empty() || spec.per == Per::none || (spec.per == Per::task && table.find("classes"))) return;

  Strings wanted;
  const auto repeats = spec.per == Per::task ? std::optional(Repeats(dataset, label)) : std::nullopt;
  for (const auto& [condition, column] : conditions.columns()) {
    if (!repeats || repeats->differ_with(table.cells(column))) wanted.push_back(condition);
  }
  Strings before;
  for (const Subject& subject : dataset.subjects) before.push_back(subject.context.name(spec.per));
  const Strings names = conditions.qualify(before, wanted, measured_rows(dataset, label));
  if (names == before) return;

  std::set<std::string> added;
  for (std::size_t row = 0; row < names.size(); ++row) {
    Context& context = dataset.subjects[row].context;
    (spec.per == Per::task ? context.task : context.hardware) = names[row];
    if (names[row] != before[row]) added.insert(names[row]);
  }
  table.set_column(noun_of(spec.per), names);
  runner.note("{}: {} is kept apart by its conditions, as {}", table.name(), spec.name,
              listing({added.begin(), added.end()}, "and"));
}

/// Whether a column's name says that it identifies a repeat, remarks on it, or is another result of it.
bool cannot_be_a_condition(const std::string& key) {
  static const std::set<std::string, std::less<>> words{
      "seed",   "run",   "trial",   "repeat",   "repeats",  "rep",     "fold",        "id",        "uid",
      "uuid",   "index", "idx",     "date",     "datetime", "day",     "time",        "timestamp", "created",
      "note",   "notes", "comment", "comments", "remark",   "remarks", "description", "user",      "author",
      "source", "file",  "path",    "url",      "passes",   "spread",  "std",         "stdev",     "var",
      "loss",   "error", "acc",     "accuracy", "top",      "top1",    "top5",        "latency",   "duration",
      "half1",  "half2", "ms",      "us",       "mj",       "mb",      "ignored",     "original"};
  return std::ranges::any_of(split(key, '_'), [](std::string_view word) { return words.contains(word); });
}

}  // namespace

Setup Setup::parse(const std::string& context, const std::string& conditions) {
  Setup setup;
  Strings name;
  const std::string both = context + '/' + conditions;
  for (const std::string_view part : split(both, '/')) {
    const std::string key(part.substr(0, part.find('=')));
    if (key != part && condition_headers().contains(key)) {
      setup.conditions.try_emplace(key, part.substr(key.size() + 1));
    } else if (!part.empty()) {
      name.emplace_back(part);
    }
  }
  setup.name = join(name, "/");
  return setup;
}

std::optional<std::string> Setup::first_conflict(const Setup& other) const {
  for (const auto& [condition, value] : conditions) {
    if (other.conditions.contains(condition) && other.conditions.at(condition) != value) return condition;
  }
  return std::nullopt;
}

ConditionColumns::ConditionColumns(const Table& table) : table_(table) {
  for (const auto& [condition, headers] : condition_headers()) {
    for (const std::string& header : headers) {
      const Table::Column column = table.find(header);
      if (column && !holds_results(table.cells(*column))) columns_.try_emplace(condition, *column);
    }
  }
}

std::string ConditionColumns::value(std::size_t row, std::size_t column) const {
  const std::string& cell = table_.text(row, column);
  const auto number = parse_integer(cell);
  return number ? std::to_string(*number) : replace_all(lower(cell), "/", "_");
}

std::string ConditionColumns::of(std::size_t row) const {
  Strings parts;
  for (const auto& [condition, column] : columns_) {
    if (!table_.text(row, column).empty()) parts.push_back(condition + '=' + value(row, column));
  }
  return join(parts, "/");
}

Strings ConditionColumns::qualify(Strings names, const Strings& wanted, const std::vector<bool>& counted) const {
  const Strings plain = names;
  for (const auto& [condition, column] : columns_) {
    if (!position(wanted, condition)) continue;
    std::map<std::string, std::set<std::string>> values;
    for (std::size_t row = 0; row < names.size(); ++row) {
      if (counted[row] && !table_.text(row, column).empty()) values[plain[row]].insert(value(row, column));
    }
    for (std::size_t row = 0; row < names.size(); ++row) {
      if (values[plain[row]].size() < 2 || table_.text(row, column).empty()) continue;
      names[row] += fmt::format("{}{}={}", names[row].empty() ? "" : "/", condition, value(row, column));
    }
  }
  return names;
}

void separate_conditions(Table& table, Dataset& dataset, const Runner& runner) {
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    if (dataset.labels[label].per == Per::none) find_dependence(table, dataset, label, runner);
    separate_label(table, dataset, label, runner);
    dataset.check_contexts(label);
  }
}

void separate_profile_conditions(Table& table) {
  const ConditionColumns conditions(table);
  Strings wanted{"threads"};
  // A layer's batch and type are part of its shape.
  if (!table.find("op")) wanted.emplace_back("batch");
  if (!table.find("op") || table.find("precision")) wanted.emplace_back("precision");
  if (!table.find("backend")) wanted.emplace_back("backend");
  const Strings before = table.find("hardware") ? table.cells(table.require("hardware")) : Strings(table.rows());
  const Strings names = conditions.qualify(before, wanted, std::vector(table.rows(), true));
  if (names != before) table.set_column("hardware", names);
}

std::optional<std::string> find_hidden_condition(const Table& table, const Dataset& dataset) {
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    const LabelSpec& spec = dataset.labels[label];
    std::optional<Repeats> repeats;
    for (std::size_t column = 0; column < table.keys().size(); ++column) {
      const std::string& key = table.keys()[column];
      const bool is_context = key == "hardware" || key == "task";
      if ((position(subject_columns(), key) && !is_context) || dataset.find_label(key) || cannot_be_a_condition(key))
        continue;
      if (!repeats) repeats.emplace(dataset, label);
      const auto pair = repeats->differ_with(table.cells(column));
      if (!pair) continue;
      const std::string noun = noun_of(spec.per == Per::none ? Per::hardware : spec.per);
      return fmt::format(
          "{0}: one architecture has the {1} {2:g} here and {3:g} in {4}, and the column {5} tells those rows apart. "
          "To keep "
          "them apart, give {6} {7}={8}; to average them, give {9} {8} (data.columns and data.ignore in a config)",
          table.place(pair->first), spec.name, dataset.values[label][pair->first], dataset.values[label][pair->second],
          table.place(pair->second), excerpt(table.headers()[column]), option_name("column"), noun, key,
          option_name("ignore"));
    }
  }
  return std::nullopt;
}

void check_conditions(Table& table, Dataset& dataset, const Runner& runner) {
  separate_conditions(table, dataset, runner);
  if (const auto message = find_hidden_condition(table, dataset)) throw UserError(*message);
}

}  // namespace archcast::data
