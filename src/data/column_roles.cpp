#include "data/column_roles.hpp"

#include <algorithm>
#include <cmath>
#include <regex>
#include <set>

#include "data/conditions.hpp"
#include "data/trials.hpp"
#include "data/variable_columns.hpp"

namespace archcast::data {
namespace {

bool has_word_of(const std::string& key, const Strings& known) {
  return std::ranges::any_of(split(key, '_'), [&](std::string_view word) { return position(known, word).has_value(); });
}

bool names_bookkeeping(const std::string& key) {
  static const Strings keys{"name",     "number",     "index",     "idx",      "trial",       "run",      "run_name",
                            "notes",    "note",       "comment",   "user",     "tags",        "created",  "updated",
                            "end_time", "start_time", "runtime",   "sweep",    "group",       "job_type", "hostname",
                            "commit",   "github",     "gpu_count", "gpu_type", "description", "repeat",   "fold"};
  static const Strings words{"id", "uid", "uuid", "hash", "seed", "date", "datetime", "timestamp", "url", "wandb"};
  return key.starts_with(ignored_prefix) || position(keys, key) || has_word_of(key, words);
}

bool names_setting(const std::string& key) {
  static const Strings words{
      "lr",  "learning",  "dropout",   "momentum",    "decay", "wd",    "alpha", "beta",   "gamma",  "lambda",
      "eps", "epsilon",   "weight",    "coef",        "scale", "dim",   "batch", "steps",  "warmup", "num",
      "n",   "smoothing", "threshold", "temperature", "depth", "width", "limit", "epochs", "prob"};
  return has_word_of(key, words);
}

bool names_result(const std::string& key) {
  static const Strings words{
      "acc",     "accuracy",   "top1",  "top5",   "loss",       "error",  "err",       "score",  "f1",
      "auc",     "reward",     "value", "metric", "perplexity", "ppl",    "rmse",      "mse",    "mae",
      "latency", "throughput", "fps",   "time",   "duration",   "macs",   "flops",     "params", "parameters",
      "energy",  "memory",     "power", "epoch",  "step",       "result", "objective", "recall", "bleu"};
  return has_word_of(key, words) && !names_setting(key);
}

/// The key with one "#" for each number in it.
std::string stem_of(const std::string& key) { return std::regex_replace(key, std::regex("[0-9]+"), "#"); }

/// What a column's cells are like.
struct CellFacts {
  Strings cells;                ///< Those that are not blank.
  std::vector<double> numbers;  ///< Empty unless all are numbers. A trial's NaN counts as a blank.
  std::size_t distinct = 0;
  bool only_in_complete_trials = false;  ///< Some trials failed, and it is blank in all of those.

  CellFacts(const Strings& column, const std::vector<TrialState>& states) {
    std::size_t in_failed = 0;
    for (std::size_t row = 0; row < column.size(); ++row) {
      if (column[row].empty() || spells_non_finite(column[row])) continue;
      cells.push_back(column[row].ends_with('%') ? column[row].substr(0, column[row].size() - 1) : column[row]);
      if (states[row] == TrialState::failed) ++in_failed;
    }
    numbers = space::as_numbers(cells);
    distinct = std::set(cells.begin(), cells.end()).size();
    const auto complete = std::ranges::count(states, TrialState::complete);
    only_in_complete_trials =
        in_failed == 0 && std::ranges::count(states, TrialState::failed) > 0 && std::ssize(cells) >= complete;
  }

  bool whole() const {
    return std::ranges::all_of(numbers, [](double value) { return value == std::floor(value); });
  }
  /// Too many values to have been picked from a list.
  bool continuous() const { return !numbers.empty() && (distinct > 20 || (!whole() && 2 * distinct > cells.size())); }
  bool new_in_every_row() const { return distinct == cells.size() && distinct >= 8; }
  bool holds_dates() const {
    static const std::regex date(R"(^(\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4}))");
    return std::regex_search(cells.front().substr(0, 10), date);
  }
};

enum class Role : std::uint8_t { variable, result, side_result, undecided, left_out };

struct Guess {
  std::size_t column;
  Role role;
  const char* reason = "";  ///< Why it is left out.
};

Guess guess_in_optuna_table(const Frame& table, std::size_t column, const CellFacts& facts) {
  const std::string& key = table.keys()[column];
  if (key.starts_with(variable_prefix)) return {column, Role::variable};
  if (facts.numbers.empty() || key == "number" || key.starts_with("system_attrs"))
    return {column, Role::left_out, "it is the tuner's own record"};
  return {column, key.starts_with("value") ? Role::result : Role::side_result};
}

Guess guess_in_any_table(const Frame& table, std::size_t column, const CellFacts& facts) {
  const std::string& key = table.keys()[column];
  if (names_bookkeeping(key)) return {column, Role::left_out, "it names or records a run"};
  if (facts.holds_dates()) return {column, Role::left_out, "it holds dates"};
  const bool numeric = !facts.numbers.empty();
  if (numeric && (names_result(key) || facts.only_in_complete_trials)) return {column, Role::result};
  if (numeric && (names_setting(key) || std::ranges::count(table.keys(), stem_of(key), stem_of) > 1))
    return {column, Role::variable};
  // Real numbers are new in every row too, whether they were drawn or measured. But they are not in order.
  if (facts.new_in_every_row() &&
      (facts.whole() || std::ranges::is_sorted(facts.numbers) || std::ranges::is_sorted(facts.numbers, std::greater())))
    return {column, Role::left_out, "it has a new value in every row"};
  return {column, facts.continuous() ? Role::undecided : Role::variable};
}

}  // namespace

bool is_optuna_table(const Frame& table) {
  const auto any_key_starts = [&](std::string_view start) {
    return std::ranges::any_of(table.keys(), [&](const std::string& key) { return key.starts_with(start); });
  };
  return any_key_starts(variable_prefix) && (any_key_starts("value") || table.find("number"));
}

ColumnRoles guess_roles(const Frame& table, const Strings& labels) {
  Indices known;
  for (const std::string& label : labels) known.push_back(table.require(label));
  const std::vector<TrialState> states = trial_states(table);
  const Frame::Column state = state_column(table);
  const bool of_optuna = is_optuna_table(table);
  std::vector<Guess> guesses;
  // Tables list what was set before what came of it.
  std::size_t end_of_variables = known.empty() ? 0 : std::ranges::min(known);
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    if (column == state || position({"task", "classes", "hardware", "split"}, table.keys()[column])) continue;
    const CellFacts facts(table.texts(column), states);
    if (std::ranges::count(known, column) > 0) {
      guesses.push_back({column, Role::result});
    } else if (facts.distinct < 2) {
      guesses.push_back({column, Role::left_out, facts.distinct == 0 ? "it is blank" : "it has only one value"});
    } else {
      guesses.push_back((of_optuna ? guess_in_optuna_table : guess_in_any_table)(table, column, facts));
    }
    if (guesses.back().role == Role::variable) end_of_variables = std::max(end_of_variables, column);
  }
  ColumnRoles roles;
  for (auto [column, role, reason] : guesses) {
    if (role == Role::undecided) role = column < end_of_variables ? Role::variable : Role::result;
    if (role == Role::result && !known.empty() && std::ranges::count(known, column) == 0)
      std::tie(role, reason) = std::pair(Role::left_out, "it looks like another result");
    if (role == Role::variable) roles.variables.push_back(column);
    if (role == Role::result) roles.results.push_back(column);
    if (role == Role::side_result) roles.side_results.push_back(column);
    if (role == Role::left_out) roles.left_out.emplace_back(table.headers()[column], reason);
  }
  return roles;
}

}  // namespace archcast::data
