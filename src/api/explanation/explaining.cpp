#include "api/explanation/explaining.hpp"

#include "api/run/spaces.hpp"

#include <algorithm>

#include "api/run/reading.hpp"
#include "data/label_table.hpp"
#include "eval/task_dependence.hpp"
#include "model/routing.hpp"

namespace archcast::api {
namespace {

constexpr std::size_t most_explained_rows = 1000;
constexpr std::size_t most_explained_contexts = 16;

/// The rows that one output explains for one task or hardware.
struct ExplainedContext {
  const model::Output* output;
  data::Context context;
  std::vector<eval::RowEffects> rows;
};

/// The contexts to explain for a row. If the run has several and the row names none, those are the ones that it was
/// adapted to, or else all.
std::vector<data::Context> expand_context(const model::Predictor& predictor, model::Router& router,
                                          const data::LabelSpec& label, const data::Context& given) {
  if (router.find(label, given) != nullptr) return {given};
  const std::string& name = given.name(label.per);
  // Another label can know a hardware that this one does not.
  if (!name.empty() && !router.has_conditions(label, name) && router.knows(name, model::Input::architectures))
    return {};
  auto outputs = predictor.outputs_of(label.name);
  if (!name.empty() || outputs.empty() || outputs.front()->any_task) router.require(label, given);

  const auto was_trained = [](const model::Output* output) { return output->origin != model::Origin::adapted; };
  if (!std::ranges::all_of(outputs, was_trained)) std::erase_if(outputs, was_trained);
  std::vector<data::Context> contexts;
  for (const model::Output* output : outputs)
    contexts.push_back(label.per == data::Per::task ? data::Context{.task = output->context}
                                                    : data::Context{.hardware = output->context});
  return contexts;
}

/// With no subjects, those of the chosen context alone.
std::vector<ExplainedContext> group_by_context(const model::Predictor& predictor, model::Router& router,
                                               const data::LabelSpec& label, const std::vector<data::Subject>& subjects,
                                               const data::Context& chosen, const data::RowPlace& place) {
  std::vector<ExplainedContext> groups;
  const auto group_of = [&](const data::Context& context) -> ExplainedContext& {
    const model::Output* output = &router.require(label, context);
    const auto found = std::ranges::find_if(groups, [&](const ExplainedContext& group) {
      return group.output == output && (!output->any_task || group.context.task_name() == context.task_name());
    });
    return found != groups.end() ? *found : groups.emplace_back(ExplainedContext{output, context});
  };
  if (subjects.empty()) {
    for (const data::Context& context : expand_context(predictor, router, label, chosen)) group_of(context);
  }
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    const auto find = [&] {
      return expand_context(predictor, router, label, subjects[row].context.overridden_by(chosen));
    };
    for (const data::Context& context : with_place([&] { return place(row); }, find))
      group_of(context).rows.push_back({row, subjects[row].architecture});
  }
  return groups;
}

data::Frame read_rows_to_explain(const Run& run, const ExplainRequest& request) {
  io::ReadOptions read = request.read;

  read.needs_labels = false;  // The table's labels are not used.
  data::Frame table = read_for_run({request.table}, run.identity, run.predictor, read, request.runner).labels;
  if (table.empty()) fail("{}: it lists no architectures or ONNX files", request.table.name());
  if (table.rows() > most_explained_rows)
    fail("{}: it has {} rows, and at most {} are explained one by one; give those that you care about",
         request.table.name(), table.rows(), most_explained_rows);
  return table;
}

void explain_context(const model::Predictor& predictor, model::Router& router, const data::LabelSpec& label,
                     ExplainedContext group, const ExplainRequest& request, Explanation& explanation) {
  const model::Output& output = *group.output;
  if (!predictor.space->has_points()) {
    for (const eval::RowEffects& row : group.rows)
      explanation.models.emplace_back(eval::time_operators(predictor, output, row.architecture, request.runner)).row =
          row.row;
    return;
  }
  const model::TaskCode task = output.any_task ? router.task_code(group.context) : model::TaskCode();
  explanation.labels
      .emplace_back(eval::find_effects(predictor, output, task, std::move(group.rows), request.seed, request.runner))
      .context = output.any_task ? group.context.name(label.per) : output.context;
}

}  // namespace

Explanation explain(const Run& given, const ExplainRequest& request) {
  given.require_outputs();
  const std::optional<Run> moved = run_for_space(given, request.space, request.table, request.runner);
  const Run& run = moved ? *moved : given;
  const model::Predictor& predictor = run.predictor;
  const Runner& runner = request.runner;
  std::vector<data::LabelSpec> labels = predictor.labels;
  if (!predictor.space->has_points()) {
    std::erase_if(labels, [](const data::LabelSpec& label) { return label.name != data::latency_label; });
    if (labels.empty())
      fail("{}: only the latency of ONNX models is explained, and it predicts none", run.name.string());
    if (request.table.empty()) fail("{}: it predicts for ONNX files, so name one to explain", run.name.string());
  }
  if (labels.empty()) fail("{}: it predicts nothing for architectures", run.name.string());

  const data::Context chosen = request.context.resolve(predictor, runner);
  model::check_chosen_context(predictor, chosen);
  const data::Frame table = request.table.empty() ? data::Frame() : read_rows_to_explain(run, request);
  const auto subjects = table.empty() ? std::vector<data::Subject>() : subjects_for(predictor, table);

  Explanation explanation{.space = predictor.space};
  model::Router router(predictor, runner);
  for (const data::LabelSpec& label : labels) {
    auto groups = group_by_context(predictor, router, label, subjects, chosen, table.places());
    if (groups.size() > most_explained_contexts) {
      runner.warn("{} is explained for the first {} of {} values of {}; {} chooses another", label.name,
                  most_explained_contexts, groups.size(), data::noun_of(label.per),
                  option_name(data::noun_of(label.per)));
      groups.resize(most_explained_contexts);
    }
    const std::size_t first = explanation.labels.size();
    Progress progress(runner, "explaining " + label.name, groups.size());
    for (ExplainedContext& group : groups) {
      explain_context(predictor, router, label, std::move(group), request, explanation);
      progress.advance();
    }
    if (first < explanation.labels.size())
      explanation.labels[first].by_task = eval::find_task_dependence(predictor, label, request.seed, runner);
  }
  for (const eval::LabelEffects& label : explanation.labels) {
    for (const std::string& warning : label.warnings) runner.warn("{}", warning);
  }
  for (const eval::OperatorTimes& model : explanation.models) {
    for (const std::string& warning : model.warnings) runner.warn("{}", warning);
  }
  return explanation;
}

}  // namespace archcast::api
