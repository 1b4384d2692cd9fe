#include "api/explanation/explaining.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_arguments.hpp"
#include "report/explanation_report.hpp"

namespace archcast::cli {
namespace {

struct ExplainArguments : api::ExplainRequest {
  Path run;
  Path out;  ///< Empty to write no page.
};

Json describe_effects(const std::vector<eval::Effect>& effects) {
  Json list = Json::array();
  for (const auto& [variable, choice, value, low, high] : effects)
    list.push_back({{"variable", variable}, {"choice", choice}, {"effect", value}, {"lo", low}, {"hi", high}});
  return list;
}

Json describe_prediction(const data::Estimate& estimate) {
  return {{"pred", estimate.value}, {"lo", estimate.low}, {"hi", estimate.high}};
}

Json describe_label_effects(const eval::LabelEffects& label) {
  Json result{{"label", label.label},
              {"context", label.context},
              {"unit", label.in_percent ? "percent" : "label"},
              {"typical", label.typical},
              {"additive_share", label.additive_share},
              {"rough_intervals", label.rough_intervals},
              {"constants", label.constants},
              {"variables", Json::array()},
              {"rows", Json::array()}};
  for (const auto& [name, place, share, choices] : label.variables)
    result["variables"].push_back(
        {{"name", name}, {"for_each", place}, {"share", share}, {"choices", describe_effects(choices)}});
  for (const auto& [name, share, best] : label.by_task.variables) {
    Json& entry = result["by_task"].emplace_back(Json{{"name", name}, {"share", share}});
    for (const auto& [choice, tasks] : best) entry["best"].push_back({{"choice", choice}, {"tasks", tasks}});
  }
  for (const eval::RowEffects& row : label.rows)
    result["rows"]
        .emplace_back(describe_prediction(row.estimate))
        .update({{"row", row.row + 1},
                 {"outside", row.estimate.outside},
                 {"parts", describe_effects(row.parts)},
                 {"interactions", row.interactions}});
  return result;
}

Json describe_operator_times(const eval::OperatorTimes& model) {
  Json result = describe_prediction(model.total);
  result.update({{"row", model.row + 1},
                 {"network", model.file},
                 {"hardware", model.hardware},
                 {"outside", model.total.outside}});
  for (const eval::OperatorTimes::Part& type : model.types)
    result["operators"]
        .emplace_back(describe_prediction(type.time))
        .update({{"operator", type.type}, {"nodes", type.nodes}, {"macs", type.macs}});
  for (const eval::OperatorTimes::Part& node : model.nodes)
    result["nodes"]
        .emplace_back(describe_prediction(node.time))
        .update({{"name", node.name}, {"operator", node.type}, {"output", node.output_shape}, {"macs", node.macs}});
  return result;
}

Outcome explain_run(const ExplainArguments& options) {
  if (!options.out.empty()) check_not_input(options.out, options.run, options.table.path());
  const api::Run run = api::Run::load_model(options.run, options.runner);
  const auto [labels, models, space] = api::explain(run, options);

  Outcome outcome{report::summarise(labels) + report::summarise(models),
                  {{"out", options.out.empty() ? Json() : Json(options.out.string())},
                   {"labels", Json::array()},
                   {"models", Json::array()}}};
  for (const eval::LabelEffects& label : labels) outcome.json["labels"].push_back(describe_label_effects(label));
  for (const eval::OperatorTimes& model : models) outcome.json["models"].push_back(describe_operator_times(model));
  if (options.out.empty()) {
    outcome.text += "Add -o FILE.html for a page with all of it.\n";
    return outcome;
  }

  const std::string name = std::filesystem::canonical(options.run).filename().string();
  write_output(options.out,
               !models.empty() ? report::render_html(name, models) : report::render_html(name, *space, labels));
  outcome.text += fmt::format("Wrote the page to {}\n", output_name(options.out));
  return outcome;
}

}  // namespace

void add_explain(CLI::App& app) {
  const Command command(app, "explain", "Show what each choice does to each label, or where an ONNX model's time goes",
                        "explain runs/mine best.csv -o why.html", explain_run);
  ExplainArguments& options = command.options();
  command.need_run();
  command.take("TABLE", options.table, "Architectures to explain one by one; or an ONNX file, or a folder of them");
  command.take_output(OutputKind{"a page", {".html", ".htm"}, true}, "The page to write");
  command.take_context(options.context);
  command.take_columns(options.read);
  command.take_other_space(options.space);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

}  // namespace archcast::cli
