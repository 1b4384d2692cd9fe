#include "api/result_columns.hpp"
#include "api/study/suggesting.hpp"
#include "api/study/trial_log.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_arguments.hpp"

namespace archcast::cli {
namespace {

struct SuggestArguments : api::SuggestOptions {
  Path run;
  Path out;
};

Outcome suggest_rows(const SuggestArguments& options) {
  check_not_input(options.out, options.run, options.measured.path());
  check_output(options.out, {options.aim.candidates.path()});
  const api::Run run = api::Run::load(options.run, options.runner);
  const auto [picks, label, measured] = api::suggest(run, options);
  write_table(options.out, api::table_of(*run.predictor.space, picks, options.out));
  return {fmt::format("Wrote {} to {}, given {} already measured\n", count_of(picks.size(), "architecture"),
                      output_name(options.out), measured),
          {{"out", options.out.string()}, {"rows", picks.size()}, {"label", label}, {"measured", measured}}};
}

}  // namespace

void add_suggest(CLI::App& app) {
  const Command command(app, "suggest", "Pick the architectures most worth measuring next",
                        "suggest runs/mine -n 10 -o picks.csv", suggest_rows);
  SuggestArguments& options = command.options();
  command.need_run();
  command.take_count("-n", options.count, "How many to pick", 2000)->required();
  command.need_output(table_output(), "The CSV file to write");
  command.take_goals(options.aim);
  command.app().add_flag("--noisy", options.noisy,
                         "With a goal: repeats of a trial differ, so one may be picked again");
  command.take("--measured", options.measured, "A table of what has been measured on the new hardware or task so far");
  command
      .take("--candidates", options.aim.candidates,
            "A table, or a folder of ONNX files, to pick from (default: the whole space)")
      ->excludes("--resolution");
  command.take_model_inputs(options.inputs);
  command.app().add_flag("--explore", options.aim.explore, "Allow picks outside what the run has seen");
  command.take("--label", options.label,
               "What will be measured (default: the goal, or else latency_ms if the run has it)");
  command.take("--hardware", options.aim.context.hardware, "Count the run's own rows of this hardware as measured");
  command.take("--task", options.aim.context.task, "The same for a task");
  command.take_network();
  command.take_runner(options.runner);
  command.take_seed(options.aim.seed);
}

}  // namespace archcast::cli
