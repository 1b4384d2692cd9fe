#include "cli/commands/optimize.hpp"

#include "cli/commands/optimize_results.hpp"
#include "cli/commands/run_arguments.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"

namespace archcast::cli {

Outcome optimize(const OptimizeArguments& options) {
  const LoadedRuns loaded(options.runs, api::Run::load, options.runner);
  const StopGuard guard;
  api::Optimization optimization(loaded.runs(), options);
  try {
    optimization.run_trials();
    Outcome outcome = conclude_trials(optimization, options.count, options.runner);
    if (optimization.save_model())
      outcome.text += fmt::format("Model: {}\n", optimization.folder().model_file().string());
    if (optimization.study().space()->has_layers() && !outcome.json["best"].empty())
      outcome.text +=
          fmt::format("\nTo build the winners:\n  {} build {} --out {}\n", shell_word(program_name()),
                      shell_word((options.out / "best.csv").string()), shell_word((options.out / "networks").string()));
    return outcome;
  } catch (const Interrupted&) {
    const api::TrialLog& log = optimization.log();
    throw Interrupted(fmt::format("stopped with {} saved in {}; to go on, run the same command with --resume",
                                  count_of(log.trials().size(), "trial"), log.file().string()));
  }
}

}  // namespace archcast::cli
