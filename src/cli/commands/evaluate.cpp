#include "cli/commands/evaluate.hpp"

#include "api/backend.hpp"
#include "api/saved_run.hpp"
#include "cli/commands/run_results.hpp"
#include "io/sources.hpp"
#include "report/run_report.hpp"

namespace archcast::cli {
namespace {

Outcome describe_outputs(api::SavedRun& run, const EvalOptions& options) {
  const auto evaluations = api::evaluate_outputs(run, options);
  return {report::summarise(evaluations, true).substr(1), options.table.empty()
                                                              ? describe_run_metrics(evaluations, *run.dataset)
                                                              : eval::describe_metrics(evaluations)};
}

}  // namespace

Outcome evaluate_run(const EvalOptions& options) {
  api::SavedRun run = api::SavedRun::load(options.run, options.runner);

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

}  // namespace archcast::cli
