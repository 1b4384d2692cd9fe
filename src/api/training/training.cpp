#include "api/training/training.hpp"

#include "api/backend.hpp"
#include "api/calls.hpp"
#include "api/config/draft.hpp"
#include "api/training/curve_training.hpp"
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

/// `labels` is a list of names or a map, as a config has them.
Json with_declarations(const Json& labels, const Json& declared) {
  Json merged = Json::object();
  for (const auto& [key, given] : labels.items()) {
    const std::string name = data::column_key(labels.is_object() ? key : Value::from_json(given).text());
    merged[name] = declared.value(name, Json::object());
    if (given.is_object()) merged[name].update(given);
  }
  return merged;
}

/// The settings that stand in for a config file.
Json usual_settings(const FitRequest& request) {
  Json usual{{"split.test", 0}};
  io::Settings given(request.config);
  if (given.has("space") || !request.space.empty() || request.table.empty()) return usual;

  DraftOptions options{.labels = given.members("data.labels"), .variables = request.variables};
  if (options.labels.empty()) given.read("data.labels", options.labels);
  for (const std::string& name : given.members("data.columns"))
    given.read("data.columns." + name, options.read.columns[name]);
  given.read("data.ignore", options.read.ignored);
  given.read("data.encoding", options.read.encoding);
  given.read("data.step", options.step);
  given.read("data.input_shape", options.read.inputs.shapes);
  given.read("data.task_features", options.task_features);
  // Known features are neither variables nor labels.
  Strings features;
  given.read("data.features", features);
  std::ranges::copy(features, std::back_inserter(options.read.ignored));

  // Training reads the table again, and gives the warnings.
  const ConfigDraft draft = draft_config(request.table, options, {});
  if (draft.space.is_null())
    fail("{}: it lists no architectures; layers and profiles go in the setting data.layers", request.table.name());
  for (const std::string& remark : draft.remarks) request.runner.note("{}", remark);
  usual["space"] = draft.space;
  if (!draft.labels.empty()) usual["data.labels"] = draft.labels;
  return usual;
}

}  // namespace

TrainedModels train_and_judge(const PreparedRun& run, model::Journal& journal, const Runner& runner) {
  const RunConfig& config = run.config;
  const neural::Backend* score_trainer = run.score_data ? &require_backend("a score model") : nullptr;

  model::Predictor predictor = config.trains_predictor ? fit_predictor(run.dataset, config.fit, runner, journal)
                                                       : model::Predictor::for_space(run.dataset.space);
  if (run.curves)
    predictor.curves = std::make_shared<model::CurveModels>(
        config.step,
        fit_curve_models(run.dataset, *run.curves, *predictor.features.structure, config.fit.seed, runner));
  if (score_trainer != nullptr) {
    journal.start();
    predictor.score_model = std::make_shared<model::ScoreModel>(
        score_trainer->train_score_model(*run.score_data, config.score, {runner, journal, config.fit.seed}));
  }
  std::vector<model::Accident> accidents = model::find_accidents(predictor, run.dataset, runner);
  model::warn_of_accidents(accidents, run.dataset, runner);
  std::vector<eval::Evaluation> evaluations = judge_on_test_rows(predictor, run, accidents, runner);
  return {{std::move(predictor), unsaved_name, run.identity, run.rows}, std::move(evaluations), std::move(accidents)};
}

Run fit(const FitRequest& request) {
  io::ConfigSources sources{request.config.file, request.config.overrides};
  if (sources.file.empty()) sources.values = usual_settings(request);
  if (!request.space.empty()) sources.values["space"] = space_setting(parse_space(request.space));
  // Labels that the caller names keep what the table declares of them, such as their direction.
  const Json drafted_labels = sources.values.value("data.labels", Json::object());
  sources.values.update(request.config.values);
  if (!drafted_labels.empty())
    sources.values["data.labels"] = with_declarations(sources.values["data.labels"], drafted_labels);
  const PreparedRun prepared = prepare_run(sources, request.runner, request.table);
  if (!prepared.config.supernet.images.empty()) fail("a supernet is trained only by the command `archcast train`");
  model::Journal none;
  Run run = train_and_judge(prepared, none, request.runner).run;
  for (const std::string& warning : run.predictor.quality_warnings()) request.runner.warn("{}", warning);
  return run;
}

}  // namespace archcast::api
