#include "api/training/training.hpp"

#include "api/backend.hpp"
#include "api/calls.hpp"
#include "eval/evaluate.hpp"
#include "eval/judge.hpp"

namespace archcast::api {
namespace {

std::vector<eval::Evaluation> judge_on_test_rows(model::Predictor& predictor, const PreparedRun& run,
                                                 const std::vector<model::Accident>& accidents, const Runner& runner) {
  // The verdicts of the held-out rows take the place of those of validation, so neither is announced before then.
  model::Predictor unjudged = predictor;
  for (model::Output& output : unjudged.outputs) output.verdict = model::Verdict::useful;
  std::optional<data::Dataset> sound;
  if (!accidents.empty()) model::remove_accidents(accidents, sound.emplace(run.dataset));
  const data::Dataset& dataset = sound ? *sound : run.dataset;
  auto evaluations = eval::evaluate(
      unjudged, dataset, {.rows = eval::EvaluatedRows::test, .learned = &dataset, .seed = run.config.fit.seed}, runner);
  eval::judge_outputs(predictor, evaluations);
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
  std::vector<model::Accident> accidents = model::find_accidents(predictor, run.dataset, runner);
  model::warn_of_accidents(accidents, run.dataset, runner);
  std::vector<eval::Evaluation> evaluations = judge_on_test_rows(predictor, run, accidents, runner);
  return {std::move(predictor), std::move(evaluations), std::move(accidents)};
}

}  // namespace archcast::api
