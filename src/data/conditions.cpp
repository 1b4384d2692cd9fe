#include "data/conditions.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "core/error.hpp"
#include "data/hidden_conditions.hpp"
#include "data/repeats.hpp"

namespace archcast::data {
namespace {

/// Each condition, and the columns that may hold it.
const std::map<std::string, Strings>& condition_headers() {
  static const std::map<std::string, Strings> headers{
      {"batch", {"batch", "batch_size", "batchsize", "bs"}},
      {"threads", {"threads", "num_threads", "n_threads", "nthreads", "thread_count"}},
      {"precision", {"precision", "dtype", "quantization", "quantisation"}},
      {"backend", {"backend", "runtime", "framework", "execution_provider", "provider", "delegate"}},
      {"provider", {"execution_provider", "provider"}}};
  return headers;
}

/// Some of those headers are also the names of results: a classifier's precision, or the runtime of a job.
bool holds_results(const std::string& condition, const Cells& cells) {
  return std::ranges::any_of(cells, [&](const Value& cell) {
    const auto number = cell.number();
    return number && (condition == "backend" || condition == "provider" || *number != std::floor(*number));
  });
}

std::vector<bool> measured_rows(const Dataset& dataset, std::size_t label) {
  std::vector<bool> measured;
  for (const double value : dataset.values[label]) measured.push_back(!std::isnan(value));
  return measured;
}

/// A label that was given no context depends on the hardware or the task if its repeats differ with that.
void find_dependence(const Frame& table, Dataset& dataset, std::size_t label, const Runner& runner) {
  LabelSpec& spec = dataset.labels[label];
  const Repeats repeats(dataset, label);
  const auto differs_with = [&](Frame::Column column) { return column && repeats.differ_with(table.texts(*column)); };
  if (differs_with(table.find("task")) || differs_with(table.find("classes"))) spec.per = Per::task;
  const ConditionColumns conditions(table);
  if (differs_with(table.find("hardware")) ||
      std::ranges::any_of(conditions.columns() | std::views::values, differs_with))
    spec.per = Per::hardware;
  if (spec.per != Per::none)
    runner.note("{} differs with the {}, so it is learned for each", spec.name, noun_of(spec.per));
}

void separate_label(Frame& table, Dataset& dataset, std::size_t label, const Runner& runner) {
  const LabelSpec& spec = dataset.labels[label];
  const ConditionColumns conditions(table);
  // A task that is made of classes goes by those, and cannot carry conditions in its name.
  const bool lists_classes = table.find("classes") && !position(dataset.task_features, "classes");
  if (conditions.columns().empty() || spec.per == Per::none || (spec.per == Per::task && lists_classes)) return;

  Strings wanted;
  const auto repeats = spec.per == Per::task ? std::optional(Repeats(dataset, label)) : std::nullopt;
  for (const auto& [condition, column] : conditions.columns()) {
    if (!repeats || condition == "precision" || repeats->differ_with(table.texts(column))) wanted.push_back(condition);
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

std::string conditions_for(Per per, const Context& context) {
  if (per == Per::hardware) return context.conditions;
  const Setup setup = Setup::parse("", context.conditions);
  return per == Per::task && setup.conditions.contains("precision") ? "precision=" + setup.conditions.at("precision")
                                                                    : "";
}

ConditionColumns::ConditionColumns(const Frame& table) : table_(table) {
  for (const auto& [condition, headers] : condition_headers()) {
    for (const std::string& header : headers) {
      const Frame::Column column = table.find(header);
      if (column && !holds_results(condition, table.cells(*column))) columns_.try_emplace(condition, *column);
    }
  }
  // A provider is the backend, unless another column names the runtime that it belongs to.
  if (columns_.contains("provider") && columns_.at("provider") == columns_.at("backend")) columns_.erase("provider");
}

std::string ConditionColumns::value(std::size_t row, std::size_t column) const {
  const std::string& cell = table_.text(row, column);
  const auto number = parse_integer(cell);
  static const std::map<std::string, std::string> spellings{
      {"float32", "fp32"}, {"float", "fp32"}, {"float16", "fp16"}, {"half", "fp16"}, {"bfloat16", "bf16"}};
  const std::string text = replace_all(replace_all(lower(cell), "/", "_"), "torch.", "");
  if (spellings.contains(text)) return spellings.at(text);
  return number ? std::to_string(*number) : text;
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

void separate_conditions(Frame& table, Dataset& dataset, const Runner& runner) {
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    if (dataset.labels[label].per == Per::none) find_dependence(table, dataset, label, runner);
    separate_label(table, dataset, label, runner);
    dataset.check_contexts(label);
  }
}

void separate_profile_conditions(Frame& table) {
  const ConditionColumns conditions(table);
  Strings wanted{"threads", "provider"};
  // A layer's batch and type are part of its shape.
  if (!table.find("op")) wanted.emplace_back("batch");
  if (!table.find("op") || table.find("precision")) wanted.emplace_back("precision");
  if (!table.find("backend")) wanted.emplace_back("backend");
  const Strings before = table.find("hardware") ? table.texts(table.require("hardware")) : Strings(table.rows());
  const Strings names = conditions.qualify(before, wanted, std::vector(table.rows(), true));
  if (names != before) table.set_column("hardware", names);
}

void check_conditions(Frame& table, Dataset& dataset, const Runner& runner) {
  separate_conditions(table, dataset, runner);
  if (const auto message = find_hidden_condition(table, dataset)) throw UserError(*message);
  warn_of_pooling(table, dataset, runner);
}

}  // namespace archcast::data
