#include "io/importers/tuners/tuners.hpp"

#include <algorithm>
#include <set>
#include "data/variable_columns.hpp"
#include "io/column_types.hpp"

namespace archcast::io {
namespace {

const Tuner* tuner_of(const data::Frame& table) {
  for (const Tuner* tuner :
       {&scikit_learn_results, &mlflow_search_runs, &ray_results, &optuna_trials, &mlflow_download}) {
    if (tuner->recognises(table)) return tuner;
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> after_prefix(const std::string& header, std::string_view prefix) {
  if (header.size() <= prefix.size() || lower(header.substr(0, prefix.size())) != prefix) return std::nullopt;
  return header.substr(prefix.size());
}

bool has_header_with(const data::Frame& table, std::string_view prefix) {
  return std::ranges::any_of(table.headers(),
                             [&](const std::string& header) { return after_prefix(header, prefix).has_value(); });
}

bool is_tuner_export(const data::Frame& table) { return tuner_of(table) != nullptr; }

std::vector<std::optional<ColumnMeaning>> column_meanings(const data::Frame& table) {
  const Tuner* tuner = tuner_of(table);
  std::vector<std::optional<ColumnMeaning>> meanings;
  std::set<std::string> variables;
  for (const std::string& header : table.headers()) {
    const auto& meaning = meanings.emplace_back(tuner != nullptr ? tuner->meaning(header) : std::nullopt);
    if (meaning && meaning->role == Role::variable) variables.insert(data::column_key(meaning->name));
  }
  // A run may log a setting as it changes, such as a decaying learning rate. That result keeps its prefix.
  for (std::size_t column = 0; column < meanings.size(); ++column) {
    auto& meaning = meanings[column];
    if (meaning && meaning->role != Role::variable && variables.contains(data::column_key(meaning->name)))
      meaning->name = table.headers()[column];
  }
  return meanings;
}

void name_tuner_columns(data::Frame& table) {
  // MLflow keeps every parameter as text, in a DataFrame too.
  if (tuner_of(table) == &mlflow_search_runs) infer_column_types(table);
  const auto meanings = column_meanings(table);
  for (std::size_t column = 0; column < meanings.size(); ++column) {
    const auto& meaning = meanings[column];
    if (!meaning || meaning->role == Role::record) continue;
    const std::string key =
        meaning->role == Role::variable ? data::variable_key(meaning->name) : data::column_key(meaning->name);
    if (!table.find(key)) table.add_key(column, key);
  }
}

}  // namespace archcast::io
