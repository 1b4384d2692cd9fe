#include "api/training.hpp"

#include "api/backend.hpp"
#include "api/calls.hpp"
#include "eval/evaluate.hpp"
#include "eval/judge.hpp"

namespace archcast::api {
namespace {

std::vector<eval::Evaluation> judge_on_test_rows(model::Predictor& predictor, const PreparedRun& run,
                                                 const Runner& runner) {
  const data::Dataset& dataset = run.dataset;
  // The verdicts of the held-out rows take the place of those of validation, so neither is announced before then.
  model::Predictor unjudged = predictor;
  for (model::Output& output : unjudged.outputs) output.verdict = model::Verdict::useful;
  const eval::EvaluateOptions how{.rows = eval::EvaluatedRows::test, .learned = &dataset, .seed = run.config.fit.seed};
  auto evaluations = eval::evaluate(unjudged, dataset, how, runner);
  data::Dataset without_failures = run.failed_labels.empty() ? data::Dataset() : dataset;
  for (const model::FailedLabel& failed : run.failed_labels)
    without_failures.values[*dataset.find_label(failed.label)][failed.row] = unmeasured;
  eval::judge_outputs(predictor, run.failed_labels.empty()
                                     ? evaluations
                                     : eval::evaluate(unjudged, without_failures, how, {.threads = runner.threads}));
  return evaluations;
}

}  // namespace

TrainedModels train_and_judge(const PreparedRun& run, model::Journal& journal, const Runner& runner) {
  const RunConfig& config = run.config;
  const neural::Backend* score_trainer = run.score_data ? &require_backend("a score model") : nullptr;

  model::Predictor predictor = config.trains_predictor ? fit_predictor(run.dataset, config.fit, runner, journal)
                                                       : model::Predictor::for_space(run.dataset.space);
  if (score_trainer != nullptr) {
    journal.start();
    predictor.score_model = std::make_shared<model::ScoreModel>(
        score_trainer->train_score_model(*run.score_data, config.score, {runner, journal, config.fit.seed}));
  }
  std::vector<eval::Evaluation> evaluations = judge_on_test_rows(predictor, run, runner);
  return {std::move(predictor), std::move(evaluations)};
}

}  // namespace archcast::api
