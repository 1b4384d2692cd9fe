#include "api/study/optimization.hpp"
#include "api/study/trial_columns.hpp"
#include "cli/command.hpp"
#include "cli/commands/optimize_results.hpp"
#include "cli/commands/run_arguments.hpp"
#include "cli/signals.hpp"

namespace archcast::cli {
namespace {

struct OptimizeArguments : api::OptimizeRequest {
  Paths runs;
  int count = 5;  ///< How many winners to list. A front is listed whole.
};

/// Runs trials into a folder, and then writes its winners, its report and a model of all that was measured.
Outcome optimize(const OptimizeArguments& options) {
  const LoadedRuns loaded(options.runs, api::Run::load, options.runner);
  const StopGuard guard;
  api::Optimization optimization(loaded.runs(), options);
  try {
    optimization.run_trials();
    Outcome outcome = conclude_trials(optimization.study(), options.count, options.runner);
    if (optimization.save_model())
      outcome.text += fmt::format("Model: {}\n", optimization.study().folder().run().model_file().string());
    if (optimization.study().space()->has_layers() && !outcome.json["best"].empty())
      outcome.text +=
          fmt::format("\nTo build the winners:\n  {} build {} --out {}\n", shell_word(program_name()),
                      shell_word((options.out / "best.csv").string()), shell_word((options.out / "networks").string()));
    return outcome;
  } catch (const Interrupted&) {
    const api::Study& study = optimization.study();
    const auto saved =
        std::ranges::count_if(study.log().trials(), [](const auto& entry) { return !entry.second.is_running(); });
    throw Interrupted(fmt::format("stopped with {} saved in {}; to go on, run the same command with --resume",
                                  count_of(saved, "trial"), study.folder().trials_file().string()));
  }
}

}  // namespace

void add_optimize(CLI::App& app) {
  const Command command(
      app, "optimize", "Find the best architecture in the fewest trials of your command or a runtime",
      "optimize --space mine.yaml --command 'python train.py' --maximize accuracy --budget 50 --out runs/best",
      optimize);
  OptimizeArguments& options = command.options();
  command.need("RUN", options.runs, "Models to start from. They also predict the labels that trials do not give")
      ->required(false);
  command.take("--space", options.space, "Its name, or a config that has it (default: that of the runs)");
  auto* shell = command.take(
      "--command", options.command,
      "A shell command that reads an architecture as JSON, and prints its labels as JSON on its last line");
  command.take("--timeout", options.timeout_s, "Seconds after which that command is stopped (default: never)")
      ->check(CLI::Range(0.001, 1e9).description(""))
      ->needs(shell);
  command
      .take_count("--steps", options.steps,
                  "The steps of a whole trial, at which it prints its labels, so that poor ones are stopped early",
                  api::most_steps)
      ->needs(shell);
  command.take_count("--workers", options.workers, "How many of those commands run side by side", 1024)->needs(shell);
  command.take("--runtime", options.runtime.name, "Measure latency_ms on this runtime, in place of a command")
      ->transform(CLI::IsMember(measure::runtime_names(), CLI::ignore_case))
      ->excludes(shell);
  command.take_onnx_runtime(options.runtime.onnx);
  for (const char* flag : {"--provider", "--onnxruntime"}) command.app().get_option(flag)->needs("--runtime");
  command.take_goals(options.aim);
  command
      .take_count(
          "--budget", options.budget,
          "How many trials the folder is to have in the end, or with --steps, how many whole ones' worth of steps",
          100'000)
      ->required();
  command.need_output(OutputKind{}, "The run folder");
  command.app().add_flag("--resume", options.resume, "Go on with the trials in that folder");
  command.app().add_flag("--retry", options.retry, "Run its failed trials again")->needs("--resume");
  command.take("--table", options.earlier, "Earlier trials to start from");
  command.take_columns(options.read);
  command
      .take("--candidates", options.aim.candidates, "Try only the rows of this table, or the ONNX files of this folder")
      ->excludes("--resolution");
  command.app().add_flag("--noisy", options.noisy, "Repeats of a trial differ, so one may be repeated");
  command.app().add_flag("--explore", options.aim.explore, "Allow trials outside what the runs have seen");
  command.take("--task", options.aim.context.task, "The task that the trials are of");
  command.take("--hardware", options.aim.context.hardware, "The hardware that they are of");
  command.take_count("-n", options.count, "How many winners to list", 1000);
  command.take_network();
  command.take_runner(options.runner);
  command.take_seed(options.aim.seed);
}

}  // namespace archcast::cli
