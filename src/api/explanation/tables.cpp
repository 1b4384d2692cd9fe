#include <algorithm>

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
  for (const eval::LabelEffects& label : labels) {
    for (const eval::VariableEffects& variable : label.variables) {
      for (const auto& [name, choice, value, low, high] : variable.choices)
        table.add_row({label.label, label.context, label.in_percent ? "percent" : "label", name, variable.share, choice,
                       value, low, high});
    }
  }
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
