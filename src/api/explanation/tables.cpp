#include <algorithm>
#include <map>

#include "api/explanation/explaining.hpp"

namespace archcast::api {
namespace {

data::Frame table_of_nodes(const std::vector<eval::OperatorTimes>& models) {
  data::Frame table({"row", "network", "hardware", "name", "operator", "output", "macs", "latency_ms_pred",
                     "latency_ms_lo", "latency_ms_hi"});
  for (const eval::OperatorTimes& model : models) {
    for (const auto& [name, type, shape, nodes, macs, time] : model.nodes)
      table.add_row({model.row + 1, model.file, model.hardware, name, type, shape, std::llround(macs), time.value,
                     time.low, time.high});
  }
  return table;
}

data::Frame table_of_parts(const std::vector<eval::LabelEffects>& labels) {
  data::Frame table({"row", "label", "context", "unit", "variable", "choice", "effect", "effect_lo", "effect_hi"});
  for (const eval::LabelEffects& label : labels) {
    for (const eval::RowEffects& row : label.rows) {
      std::vector<eval::Effect> parts = row.parts;
      parts.push_back({"(interactions)", "", row.interactions, unmeasured, unmeasured});
      for (const auto& [variable, choice, value, low, high] : parts)
        table.add_row({row.row + 1, label.label, label.context, label.in_percent ? "percent" : "label", variable,
                       choice, value, low, high});
    }
  }
  return table;
}

data::Frame table_of_choices(const std::vector<eval::LabelEffects>& labels) {
  data::Frame table({"label", "context", "unit", "variable", "share", "choice", "effect", "effect_lo", "effect_hi"});
  std::map<std::pair<std::string, std::string>, Value> by_task;  // By label and variable.
  Cells task_shares;
  for (const eval::LabelEffects& label : labels) {
    for (const eval::VariableByTask& variable : label.by_task.variables)
      by_task[{label.label, variable.name}] = variable.share;
    for (const eval::VariableEffects& variable : label.variables) {
      for (const auto& [name, choice, value, low, high] : variable.choices) {
        table.add_row({label.label, label.context, label.in_percent ? "percent" : "label", name, variable.share, choice,
                       value, low, high});
        task_shares.push_back(by_task[{label.label, name}]);
      }
    }
  }
  if (!std::ranges::all_of(task_shares, &Value::blank)) table.set_column("task_share", std::move(task_shares));
  return table;
}

}  // namespace

data::Frame table_of_explanation(const Explanation& explanation) {
  if (!explanation.models.empty()) return table_of_nodes(explanation.models);
  const bool has_rows =
      std::ranges::any_of(explanation.labels, [](const eval::LabelEffects& label) { return !label.rows.empty(); });
  return has_rows ? table_of_parts(explanation.labels) : table_of_choices(explanation.labels);
}

}  // namespace archcast::api
