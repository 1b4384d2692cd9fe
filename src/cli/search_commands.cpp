#include "cli/command.hpp"
#include "cli/commands/generate.hpp"
#include "cli/commands/optimize.hpp"
#include "cli/commands/search.hpp"

namespace archcast::cli {
namespace {

template <typename Options>
void take_sampler(const Command<Options>& command, model::SamplerOptions& sampler) {
  command.take_choice("--sampler", sampler.sampler, model::sampler_names,
                      "A few-step solver (the default), or Euler-Maruyama");
  command.take_count("--steps", sampler.steps, "The sampler's steps (default: 40, or 1000 for euler)");
  command.take("--corrector", sampler.corrector, "Langevin steps after each")
      ->check(CLI::Range(0, 100).description(""));
  command.take("--snr", sampler.snr, "Sets the length of those")->check(CLI::Range(0.001, 0.7).description(""));
}

void add_generate(CLI::App& app) {
  const Command command(app, "generate", "Sample architectures from a score model",
                        "generate runs/score -n 1000 -o samples.csv", generate);
  GenerateOptions& options = command.options();
  command.need("RUN", options.run, "A run folder that has a score model, or its score.pt");
  command.take_count("-n", options.count, "How many to write")->required();
  command.need_output(table_output(), "The CSV file to write");
  take_sampler(command, options.sampler);
  command.take_precision(options.runner);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

void add_search(CLI::App& app) {
  const Command command(
      app, "search", "Find the best architectures within limits",
      "search runs/accuracy runs/latency --maximize accuracy --limit latency_ms=20 --hardware pixel2 -n 10 -o best.csv",
      search_runs);
  SearchArguments& options = command.options();
  command.need("RUN", options.runs, "Run folders, model files or exports, of one space");
  command.take_goals(options.aim);
  command.app().add_flag("--cautious", options.search.cautious,
                         "Hold the limits for the 90% interval's end, and not only for the prediction");
  command.app().add_flag("--explore", options.aim.explore, "Allow results outside what the runs have seen");
  command.app()
      .add_flag("--diverse", options.search.diverse, "Each result is the best that clearly differs from the others")
      ->excludes("--pareto");
  command.take_context(options.aim.context);
  command.take("--candidates", options.aim.candidates, "Pick among the rows of this table, in place of a search");
  command.take_count("-n", options.search.count, "How many results to write", 100'000);
  command.need_output(table_output(), "The CSV file to write; a plot goes beside it as HTML");
  command.take_choice("--method", options.search.method, search::search_method_names,
                      "auto is evolution, or with a score model, hybrid: evolution from diffusion's samples");
  command.take_count("--budget", options.search.budget,
                     "Architectures to look at (default: 8000, or 1536 for diffusion)");
  command.take("--guidance", options.search.diffusion.guidance, "The strength of diffusion's guidance; 0 for none")
      ->check(CLI::Range(0.0, 1000.0).description(""));
  take_sampler(command, options.search.diffusion.sampler);
  for (const char* flag : {"--method", "--budget", "--resolution"})
    command.app().get_option(flag)->excludes("--candidates");
  Strings verifiers = measure::runtime_names();
  verifiers.emplace_back("command");
  command
      .take("--verify", options.runtime.name,
            "Time the results on this runtime, and keep those that really meet the limit on latency_ms")
      ->transform(CLI::IsMember(verifiers, CLI::ignore_case));
  command.take_runtime_settings(options.runtime);
  for (const char* flag : {"--provider", "--onnxruntime"}) command.app().get_option(flag)->needs("--verify");
  command.take_runner(options.runner);
  command.take_seed(options.aim.seed);
}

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
  command.take_count("--workers", options.workers, "How many of those commands run side by side", 1024)->needs(shell);
  command.take("--runtime", options.runtime.name, "Measure latency_ms on this runtime, in place of a command")
      ->transform(CLI::IsMember(measure::runtime_names(), CLI::ignore_case))
      ->excludes(shell);
  command.take_onnx_runtime(options.runtime.onnx);
  for (const char* flag : {"--provider", "--onnxruntime"}) command.app().get_option(flag)->needs("--runtime");
  command.take_goals(options.aim);
  command.take_count("--budget", options.budget, "How many trials the folder is to have in the end", 100'000)
      ->required();
  command.need_output(OutputKind{}, "The run folder");
  command.app().add_flag("--resume", options.resume, "Go on with the trials in that folder");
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
  command.take_runner(options.runner);
  command.take_seed(options.aim.seed);
}

}  // namespace

void add_search_commands(CLI::App& app) {
  add_generate(app);
  add_search(app);
  add_optimize(app);
}

}  // namespace archcast::cli
