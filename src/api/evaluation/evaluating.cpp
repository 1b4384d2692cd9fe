#include "api/evaluation/evaluating.hpp"

#include "api/run/spaces.hpp"

#include <algorithm>
#include <set>

#include "data/descriptions.hpp"
#include "eval/evaluate.hpp"
#include "model/accidents.hpp"
#include "model/routing.hpp"

namespace archcast::api {
namespace {

void warn_if_learned(const data::Dataset& dataset, const data::Dataset& of_run, const Runner& runner) {
  if (dataset.subjects.empty()) return;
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

/// Adds a row for the model, and one for each baseline.
void add_scores(data::Frame& table, const eval::Evaluation& evaluation, const std::string& context,
                const eval::Comparison& comparison) {
  const auto add = [&](const std::string& predictor, const eval::Scores& scores, const Value& outside) {
    const std::string& kind = evaluation.rows.kind;
    Cells cells{
        evaluation.rows.label, kind == "labels" ? "architectures" : kind, context, predictor, comparison.rows, outside};
    cells.insert(cells.end(), scores.begin(), scores.end());
    table.add_row(std::move(cells));
  };
  add("model", comparison.model, comparison.outside);
  for (const auto& [name, scores] : comparison.baselines) add(name, scores, Value::blank_of(Value::Type::integer));
}

/// Takes accuracies to the unit of the outputs that predict them, if one has fractions and the other percentages.
data::Dataset in_units_of(const model::Predictor& predictor, data::Dataset dataset, const EvaluationRequest& options) {
  // Names are enough to find the outputs, so no images are read.
  data::Context chosen = data::parse_task(options.context.task, predictor.task_features.names());
  chosen.hardware = options.context.hardware;
  model::Router router(predictor, options.runner);
  for (std::size_t index = 0; index < dataset.labels.size(); ++index) {
    const data::LabelSpec& label = dataset.labels[index];
    std::vector<double>& values = dataset.values[index];
    if (!label.is_accuracy()) continue;
    std::map<double, Indices> by_unit;  // The rows, by the perfect accuracy of their output.
    for (std::size_t row = 0; row < values.size(); ++row) {
      const model::Output* output = router.find(label, dataset.subjects[row].context.overridden_by(chosen));
      by_unit[(output != nullptr ? output : predictor.outputs_of(label.name).front())->support->most].push_back(row);
    }
    for (const auto& [wanted, rows] : by_unit) {
      const double given = label.bounded_for(gp::as_values(gp::as_vector(values)(rows))).most;
      if (std::minmax(given, wanted) != std::minmax(1.0, 100.0)) continue;
      for (const std::size_t row : rows) values[row] *= wanted / given;
      options.runner.note("{}: {} is compared {}, as the run predicts it", dataset.name, label.name,
                          wanted == 1 ? "as a fraction" : "in percent");
    }
  }
  return dataset;
}

}  // namespace

data::Dataset read_rows_to_evaluate(const Run& run, const EvaluationRequest& options) {
  data::Database database = read_for_run({options.table}, run.identity, run.predictor, options.read, options.runner);
  if (!database.labels.empty())
    return in_units_of(run.predictor, checked_dataset_for(run.predictor, database.labels, options.runner), options);
  if (!run.predictor.space->has_points())
    fail("{}: this run is judged on whole ONNX files, in a table with the columns arch and latency_ms",
         options.table.name());
  if (run.predictor.layer_labels().empty())
    fail("{}: this run has no layer model; train one with configs/layers.yaml", run.name.string());
  return {.space = run.predictor.space, .measurements = data::Profile(std::move(database)).rows};
}

EvaluatedRun evaluate(const Run& own, const EvaluationRequest& options) {
  own.require_outputs();
  const std::optional<Run> moved =
      options.space.empty() ? std::nullopt : run_for_space(own, options.space, options.table, options.runner);
  const Run& run = moved ? *moved : own;
  std::optional<data::Dataset> of_run = run.dataset(options.runner);
  if (of_run) model::remove_accidents(model::find_accidents(run.predictor, *of_run, options.runner), *of_run);
  const bool own_rows = options.table.empty();
  if (own_rows && !of_run) fail("{}: it has no test split; name a table to evaluate it on", run.name.string());
  const data::Dataset given = own_rows ? data::Dataset() : read_rows_to_evaluate(run, options);
  if (of_run) warn_if_learned(given, *of_run, options.runner);
  const data::Dataset& dataset = own_rows ? *of_run : given;
  const eval::EvaluateOptions how{own_rows ? eval::EvaluatedRows::test : eval::EvaluatedRows::all,
                                  of_run ? &*of_run : nullptr, options.context.resolve(run.predictor, options.runner),
                                  options.seed};
  if (!dataset.subjects.empty()) model::check_chosen_context(run.predictor, how.chosen);

  auto evaluations = eval::evaluate(run.predictor, dataset, how, options.runner);
  if (evaluations.empty() && own_rows)
    fail("{}: this run held no rows out; name a table to evaluate it on", run.name.string());
  if (evaluations.empty()) fail("{}: no row has a label that the run predicts for its hardware", options.table.name());
  return {std::move(evaluations), std::move(of_run)};
}

data::Frame table_of_scores(const std::vector<eval::Evaluation>& evaluations) {
  Strings headers{"label", "of", "context", "predictor", "rows", "outside"};
  for (const auto& metric : eval::metric_names) headers.emplace_back(metric.key);
  data::Frame table(headers);
  for (const eval::Evaluation& evaluation : evaluations) {
    // The mean within tasks or hardware comes first, since it is what matters for choosing a network.
    if (evaluation.within) add_scores(table, evaluation, "(mean within)", *evaluation.within);
    if (evaluation.groups.size() != 1) add_scores(table, evaluation, "(all)", evaluation.overall);
    for (const auto& [context, group] : evaluation.groups) add_scores(table, evaluation, context, group);
  }
  return table;
}

}  // namespace archcast::api
