#include "cli/commands/suggest.hpp"

#include "api/study/trial_log.hpp"
#include "cli/commands/run_arguments.hpp"
#include "cli/output.hpp"

namespace archcast::cli {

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

}  // namespace archcast::cli
