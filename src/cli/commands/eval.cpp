#include "api/backend.hpp"
#include "api/evaluation/comparing.hpp"
#include "api/evaluation/evaluating.hpp"
#include "api/run/reading.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_results.hpp"
#include "io/sources.hpp"
#include "report/run_comparison.hpp"
#include "report/run_report.hpp"

namespace archcast::cli {
namespace {

struct EvalOptions : api::EvaluationRequest {
  Path run;
  Path against;  ///< Another run to compare with. It may be empty.
};

Outcome describe_outputs(const api::Run& run, const EvalOptions& options) {
  const auto [evaluations, own_rows] = api::evaluate(run, options);
  const auto assessments = report::assess(evaluations, run.predictor);
  Json json =
      options.table.empty() ? describe_run_metrics(evaluations, own_rows.value()) : eval::describe_metrics(evaluations);
  return {report::render_text(assessments) + report::summarise(evaluations, true), std::move(json)};
}

Outcome compare_with_other(const api::Run& run, const EvalOptions& options) {
  const api::Run other = api::Run::load(options.against, options.runner);
  const auto comparisons = api::compare_runs(run, other, options);
  std::vector<report::Assessment> assessments;
  assessments.reserve(comparisons.size());
  for (const auto& [label, kind, comparison] : comparisons)
    assessments.push_back(report::assess_comparison(report::name_of_rows(label, kind), comparison, options.run.string(),
                                                    options.against.string()));

  for (report::Assessment& assessment : assessments) {
    if (run.rows.empty() || other.rows.empty())
      assessment.findings.front().text += " That holds only if the model file has not learned from these rows.";
  }

  Outcome outcome{report::render_text(assessments),
                  {{"first", options.run.string()}, {"second", options.against.string()}}};
  outcome.json["comparisons"] = api::table_of_comparisons(comparisons).records();
  return outcome;
}

/// The JSON has the layout of metrics.json, unless two runs are compared.
Outcome evaluate_run(const EvalOptions& options) {
  if (options.against.empty() && !options.table.empty() && api::RunFolder::is_run(options.table.path()))
    options.runner.warn("{} is a run, and its rows are read as a table; to compare the two runs, use {}",
                        options.table.name(), option_name("against"));
  const api::Run run = api::Run::load(options.run, options.runner);
  if (!options.against.empty()) return compare_with_other(run, options);

  const model::Predictor& predictor = run.predictor;
  const bool only_score = predictor.outputs.empty();
  Outcome outcome = only_score ? Outcome{"", eval::describe_metrics({})} : describe_outputs(run, options);

  // A table is for the predictor, if there is one.
  const bool own_rows = options.table.empty();
  if (!predictor.score_model || !(only_score || (own_rows && api::has_backend()))) return outcome;
  const auto architectures =
      own_rows ? run.score_test_rows()
               : api::architectures_in(
                     io::read_label_table({options.table}, predictor.space->spec(), options.read, options.runner),
                     *predictor.space);
  if (architectures.empty() && only_score)
    fail("{}: it has no held-out rows; name a table to evaluate it on", options.run.string());
  if (architectures.empty()) return outcome;

  const Outcome loss =
      describe_score_loss(*predictor.score_model, architectures, own_rows, options.seed, options.runner);
  outcome.json["score"] = loss.json;
  outcome.text += loss.text;
  return outcome;
}

}  // namespace

void add_eval(CLI::App& app) {
  const Command command(app, "eval", "Evaluate a run on its test split, or on a table", "eval runs/mine new_labels.csv",
                        evaluate_run);
  EvalOptions& options = command.options();
  command.need_run();
  command.take("TABLE", options.table, "Measured architectures");
  command
      .take("--against", options.against,
            "Another run: say which is better on the same rows, and whether that is chance")
      ->transform([](const std::string& path) { return find_shipped(path).string(); });
  command.take_context(options.context);
  command.take_columns(options.read);
  command.take_other_space(options.space);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

}  // namespace archcast::cli
