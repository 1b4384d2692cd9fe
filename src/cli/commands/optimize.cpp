#include "cli/commands/optimize.hpp"

#include <algorithm>

#include "api/study/trial_loop.hpp"
#include "cli/commands/optimize_model.hpp"
#include "cli/commands/optimize_results.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"

namespace archcast::cli {
namespace {

/// What may not change when the folder is resumed. The limits may, since the trials hold whatever they are.
Json identity_of(const space::Space& space, const search::Aim& aim, const OptimizeArguments& options) {
  return {{"optimize", (aim.maximise ? "--maximize " : "--minimize ") + search::quantity_key(space, aim.goal)},
          {"space", space.spec()},
          {"task", aim.context.task_name()},
          {"hardware", aim.context.hardware},
          {"runtime", options.runtime.name},
          {"--table", options.table.filename().string()}};
}

/// Throws a UserError if the trials could not tell what the aim needs.
void check_measurable(const search::Optimizer& optimizer, bool by_runtime) {
  const auto& quantities = optimizer.quantities();
  if (std::ranges::all_of(quantities, &search::SurrogateModel::is_exact))
    fail("macs and params need no trials; use `search`, or name a label to measure");
  bool needs_latency = false;
  for (const search::SurrogateModel& quantity : quantities) {
    const search::PriorSources& known = quantity.priors();
    if (api::TrialLog::is_reserved(optimizer.space(), known.label.name))
      fail("{} cannot be a label, since trials.csv has such a column of its own", excerpt(known.label.name));
    needs_latency = needs_latency || known.label.name == data::latency_label;
    if (by_runtime && known.label.name != data::latency_label && !known.prediction)
      fail("a runtime measures only {}, and no run predicts {}{}", data::latency_label, excerpt(known.label.name),
           known.refusal.empty() ? "" : ": " + known.refusal);
  }
  if (by_runtime && !needs_latency)
    fail("a runtime measures {0}, which is neither a goal nor limited; give --limit {0}=MAX or --pareto {0}",
         data::latency_label);
}

/// A runtime cannot measure the table's other labels on new architectures, so those are predicted for all alike.
void keep_only_latencies(std::vector<search::Trial>& trials, const Path& table, const Runner& runner) {
  std::size_t dropped = 0;
  for (search::Trial& trial : trials)
    dropped += std::erase_if(trial.labels, [](const auto& label) { return label.first != data::latency_label; });
  std::erase_if(trials, [](const search::Trial& trial) {
    return trial.labels.empty() && trial.state == data::TrialState::complete;
  });
  if (dropped > 0)
    runner.warn(
        "{}: with a runtime, only its {} is used; to use its other labels, train a run on them and name that run",
        table.string(), data::latency_label);
}

/// A run may need known features, which trials.csv does not hold. The candidates have them.
search::Trial with_known_features(search::Trial trial, const std::set<space::Architecture>& candidates,
                                  const model::Predictor& predictor, const Path& log) {
  if (predictor.features.structure->known().empty()) return trial;
  const auto found = candidates.find(trial.architecture);
  if (found == candidates.end())
    fail("{}: {} is no longer among the candidates", log.string(), predictor.space->spell(trial.architecture));
  trial.architecture = *found;
  return trial;
}

}  // namespace

Outcome optimize(const OptimizeArguments& options) {
  const Runner& runner = options.runner;
  if (trim(options.command).empty() == options.runtime.name.empty()) fail("give either --command or --runtime");
  search::OptimizerOptions wanted{.aim = options.aim.resolve(), .noisy = options.noisy};
  search::Aim& aim = wanted.aim;
  const Path first_run = options.runs.empty() ? Path() : options.runs.front();
  const std::vector<model::Predictor> predictors =
      api::predictors_in_space(api::load_predictors(options.runs, runner), options.space, first_run);
  const space::SpacePtr space = predictors.front().space;
  const Json how_to_read = options.runs.empty() ? Json::object() : api::identity_of_run(first_run);

  std::shared_ptr<measure::Runtime> runtime;
  if (!options.runtime.name.empty()) {
    if (space->has_points()) space->check_layers();
    runtime = api::make_runtime(options.runtime, *space, aim.seed, runner);
    if (aim.context.hardware.empty()) aim.context.hardware = runtime->machine().short_name;
    wanted.labels_to_measure = {data::latency_label};
    wanted.noisy = true;
  }
  aim.candidates =
      api::ListedRows(options.aim.candidates, how_to_read, predictors, runner, options.read.input_shapes).architectures;
  std::vector<search::Trial> earlier;
  if (!options.table.empty())
    earlier = api::read_trials(options.table, how_to_read, predictors, aim, options.read, runner);
  if (runtime) keep_only_latencies(earlier, options.table, runner);
  wanted.samples = api::score_model_samples(predictors, aim.seed, runner);
  search::Optimizer optimizer(space, predictors, wanted, runner);
  check_measurable(optimizer, runtime != nullptr);
  for (const search::Trial& trial : earlier) optimizer.tell(trial);

  const StopGuard guard;
  const api::RunFolder folder = api::RunFolder::claim(options.out, identity_of(*space, aim, options), options.resume);
  api::TrialLog log(options.out / "trials.csv", space, aim.context);
  const std::set<space::Architecture> candidates(aim.candidates.begin(), aim.candidates.end());
  for (const auto& [number, logged] : log.trials())
    optimizer.tell(with_known_features(logged.trial, candidates, predictors.front(), log.file()));

  const double timeout_s = options.timeout_s > 0 ? options.timeout_s : INFINITY;
  const api::TrialWork work =
      runtime ? api::runtime_work(runtime, space, runner)
              : api::command_work(options.command, timeout_s, options.out / "trials", optimizer, runner);
  try {
    api::run_trials(optimizer, work, log, options.budget, options.workers, runner);
    if (std::ssize(log.trials()) < options.budget)
      runner.note("stopped after {}, since no untried architecture is left within the limits",
                  count_of(log.trials().size(), "trial"));
    Outcome outcome = conclude_trials(folder, optimizer, aim, log, options.count, runner);
    if (save_model_of_trials(folder, log, earlier, optimizer, predictors, options))
      outcome.text += fmt::format("Model: {}\n", folder.model_file().string());
    if (space->has_layers() && !outcome.json["best"].empty())
      outcome.text +=
          fmt::format("\nTo build the winners:\n  {} build {} --out {}\n", shell_word(program_name()),
                      shell_word((options.out / "best.csv").string()), shell_word((options.out / "networks").string()));
    return outcome;
  } catch (const Interrupted&) {
    throw Interrupted(fmt::format("stopped with {} saved in {}; to go on, run the same command with --resume",
                                  count_of(log.trials().size(), "trial"), log.file().string()));
  }
}

}  // namespace archcast::cli
