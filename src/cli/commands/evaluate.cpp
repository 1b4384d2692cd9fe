#include "cli/commands/evaluate.hpp"

#include <algorithm>
#include <set>

#include "api/backend.hpp"
#include "api/saved_run.hpp"
#include "cli/commands/run_results.hpp"
#include "eval/evaluate.hpp"
#include "model/failures.hpp"
#include "model/routing.hpp"
#include "report/run_report.hpp"

namespace archcast::cli {
namespace {

void warn_if_learned(const data::Dataset& dataset, const data::Dataset& of_run, const Runner& runner) {
  const auto identity = [](const data::Subject& subject) {
    return std::tie(subject.architecture, subject.context.task, subject.context.classes, subject.context.hardware);
  };
  std::set<decltype(identity(data::Subject()))> learned;
  for (const std::size_t row : of_run.split.learned()) learned.insert(identity(of_run.subjects[row]));
  const auto seen = std::ranges::count_if(
      dataset.subjects, [&](const data::Subject& subject) { return learned.contains(identity(subject)); });
  if (seen > 0)
    runner.warn("{}: the run learned from {} of these {} rows, so the figures are not held out", dataset.name, seen,
                dataset.subjects.size());
}

data::Dataset read_rows_to_evaluate(const api::SavedRun& run, const EvalOptions& options) {
  data::Database database =
      api::read_for_run({options.table}, options.run, run.predictor, options.read, options.runner);
  if (database.labels.empty()) {
    if (run.predictor.space->has_files())
      fail("{}: this run is judged on whole ONNX files, in a table with the columns arch and latency_ms",
           options.table.string());
    if (run.predictor.layer_labels().empty())
      fail("{}: this run has no layer model; train one with configs/layers.yaml", options.run.string());
    return {.space = run.predictor.space, .measurements = data::Profile(std::move(database)).rows};
  }
  data::Dataset dataset = api::checked_dataset_for(run.predictor, database.labels, options.runner);
  if (run.dataset) warn_if_learned(dataset, *run.dataset, options.runner);
  return dataset;
}

Outcome evaluate_outputs(const api::SavedRun& run, const EvalOptions& options) {
  const bool own_rows = options.table.empty();
  if (own_rows && !run.dataset) fail("{}: it has no test split; name a table to evaluate it on", options.run.string());
  const data::Dataset given = own_rows ? data::Dataset() : read_rows_to_evaluate(run, options);
  const data::Dataset& dataset = own_rows ? *run.dataset : given;
  const eval::EvaluateOptions how{own_rows ? eval::EvaluatedRows::test : eval::EvaluatedRows::all,
                                  run.dataset ? &*run.dataset : nullptr, options.context.resolve(), options.seed};
  if (!dataset.subjects.empty()) model::check_chosen_context(run.predictor, how.chosen);

  const auto evaluations = eval::evaluate(run.predictor, dataset, how, options.runner);
  if (evaluations.empty() && own_rows)
    fail("{}: this run held no rows out; name a table to evaluate it on", options.run.string());
  if (evaluations.empty())
    fail("{}: no row has a label that the run predicts for its hardware", options.table.string());
  return {report::summarise(evaluations, true).substr(1),
          own_rows ? describe_run_metrics(evaluations, dataset) : eval::describe_metrics(evaluations)};
}

}  // namespace

Outcome evaluate_run(const EvalOptions& options) {
  api::SavedRun run = api::SavedRun::load(options.run, options.runner);
  // The baselines learn from the same rows as the model did.
  if (run.dataset && run.folder->identity().value("data.keep_failed", Json()) == false)
    model::set_failures_aside(*run.dataset, {});
  const model::Predictor& predictor = run.predictor;
  const bool only_score = predictor.outputs.empty();
  Outcome outcome = only_score ? Outcome{"", eval::describe_metrics({})} : evaluate_outputs(run, options);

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

}  // namespace archcast::cli
