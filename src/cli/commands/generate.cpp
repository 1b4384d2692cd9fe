#include <set>

#include "api/backend.hpp"
#include "api/run/folder.hpp"
#include "api/search/searching.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_arguments.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "data/label_table.hpp"
#include "model/score_model.hpp"

namespace archcast::cli {
namespace {

struct GenerateOptions {
  Paths runs;
  std::string task;
  int count = 0;
  Path out;
  model::SamplerOptions sampler;
  Runner runner = console_runner();
  std::uint64_t seed = 0;
};

/// Validity is valid / drawn, uniqueness unique / valid and novelty unseen / unique, as DiffusionNAG has them.
Outcome describe_samples(const model::ScoreModel& model, std::span<const space::Architecture> valid, int drawn) {
  std::set<space::Choices> unique;
  for (const space::Architecture& architecture : valid) unique.insert(architecture.choices);
  const auto learned = io::tensor_named(model.tensors, model::ScoreModel::learned_name).values<std::int64_t>();
  const auto unseen = std::ranges::count_if(unique, [&](const space::Choices& choices) {
    return !std::ranges::binary_search(learned, data::fingerprint_of(choices));
  });
  Outcome outcome{.json = {{"drawn", drawn}}};
  for (const auto& [name, part, whole] : {std::tuple<const char*, double, double>{"validity", valid.size(), drawn},
                                          {"uniqueness", unique.size(), valid.size()},
                                          {"novelty", unseen, unique.size()}}) {
    outcome.json[name] = part / whole;
    outcome.text += fmt::format("{:<11}{:6.1f}%  ({} of {})\n", name, 100 * part / whole, part, whole);
  }
  const data::Frequencies found = data::count_choices(*model.info.space, valid, model.info.combinations);
  Strings distances;
  for (const auto& [name, member] : {std::pair{"operations", &data::Frequencies::operations},
                                     {"depths", &data::Frequencies::depths},
                                     {"resolutions", &data::Frequencies::numbers}}) {
    if ((found.*member).empty() || (found.*member).front().size() < 2) continue;
    const double value = data::total_variation(found.*member, model.info.frequencies.*member);
    outcome.json["distance"][name] = value;
    distances.push_back(fmt::format("{} {:.3f}", name, value));
  }
  outcome.text +=
      fmt::format("Distance from the training set's frequencies (total variation): {}\n", join(distances, ", "));
  return outcome;
}

/// The goal of sampling for a task: the first label that depends on it.
search::Objective goal_for_task(const api::Runs& runs, const std::string& task) {
  for (const api::Run* run : runs) {
    for (const data::LabelSpec& label : run->predictor.labels) {
      if (label.per != data::Per::task) continue;
      if (!label.likely_direction())
        fail("nothing says whether more or less {} is better; use `search --method diffusion`", label.name);
      return {label.name, label.likely_direction().value()};
    }
  }
  fail("{} {}: no run predicts a label that depends on the task; name such a run too", option_name("task"), task);
}

/// Guides the samples toward the task's label, and writes the best distinct ones with their predictions.
Outcome generate_for_task(const GenerateOptions& options, const api::Runs& runs) {
  api::SearchRequest request{
      .aim = {.objectives = {goal_for_task(runs, options.task)}, .context = {options.task}, .seed = options.seed},
      .out = options.out,
      .runner = options.runner};
  request.search.method = search::SearchMethod::diffusion;
  request.search.diffusion.sampler = options.sampler;
  request.search.count = options.count;
  const Stopwatch clock;
  const api::FinishedSearch done = api::search_and_verify(runs, request);
  write_table(options.out, done.table);
  return {fmt::format("{} on {}: the best of {}\nWrote {} to {}\n",
                      api::describe_aim(*runs.front()->predictor.space, done.options, {}), excerpt(options.task),
                      count_of(done.found.archive.candidates().size(), "distinct sample"),
                      count_of(done.table.rows(), "architecture"), output_name(options.out)),
          {{"out", options.out.string()},
           {"rows", done.table.rows()},
           {"seconds", clock.seconds()},
           {"task_change", done.task_change ? done.task_change->to_json() : Json()}}};
}

/// Reports on the first `count` samples as they come. Invalid ones are replaced by further samples in the output.
Outcome generate(const GenerateOptions& options) {
  for (const Path& run : options.runs) check_not_input(options.out, run);
  if (options.task.empty() && options.runs.size() > 1)
    fail("without {}, only a score model is used, so name one run", option_name("task"));
  const LoadedRuns loaded(options.runs, api::Run::load_model, options.runner);
  if (!options.task.empty()) return generate_for_task(options, loaded.runs());

  const Path& run = options.runs.front();
  const model::Predictor& predictor = loaded.runs().front()->predictor;
  const model::ScoreModel& model = require_score_model(predictor, run);
  const neural::Backend& backend = api::require_backend("a score model");
  const Stopwatch clock;
  const auto [valid, valid_at_first] =
      backend.generate(model, options.count, options.sampler, options.seed, options.runner);
  const double seconds = clock.seconds();
  if (valid.empty()) fail("{}: none of its samples is a valid architecture; train it for more steps", run.string());
  if (valid.size() < options.count)
    options.runner.warn("only {} samples are valid; train the score model for more steps", valid.size());

  write_table(options.out, data::architecture_table(*predictor.space, valid));
  Outcome outcome = describe_samples(model, std::span(valid).first(valid_at_first), options.count);
  outcome.text += fmt::format("Wrote {} to {}, sampled in {:.1f} s\n", count_of(valid.size(), "valid architecture"),
                              output_name(options.out), seconds);
  outcome.json.update({{"out", options.out.string()}, {"rows", valid.size()}, {"seconds", seconds}});
  return outcome;
}

}  // namespace

void add_generate(CLI::App& app) {
  const Command command(app, "generate", "Sample architectures from a score model",
                        "generate runs/score -n 1000 -o samples.csv", generate);
  GenerateOptions& options = command.options();
  command.need("RUN", options.runs,
               "A run folder that has a score model, or its score.pt; with --task, a predictor's too");
  command.take("--task", options.task, "Guide the samples toward the best for this task, named as for `predict`");
  command.take_count("-n", options.count, "How many to write")->required();
  command.need_output(table_output(), "The CSV file to write");
  command.take_sampler(options.sampler);
  command.take_precision(options.runner);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

}  // namespace archcast::cli
