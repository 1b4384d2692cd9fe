#include "cli/commands/optimize_results.hpp"

#include <algorithm>

#include "api/study/study_results.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"

namespace archcast::cli {

Outcome conclude_trials(api::Study& study, std::size_t count, const Runner& runner) {
  const api::RunFolder& folder = study.folder().run();
  const api::StudyResults results(study.optimizer(), study.log(), study.aim(), count);
  for (const std::string& caution : results.cautions()) runner.warn("{}", caution);
  write_file(folder.report(), results.page());

  const Path best = folder.path() / "best.csv";
  data::Frame table = study.table_of(results.winners(), best);
  api::add_trial_columns(table, study.log(), results.winners());
  write_table(best, table);

  const std::size_t shown = std::max<std::size_t>(count, 10);
  const std::string more = table.rows() > shown ? fmt::format("and {} more\n", table.rows() - shown) : "";
  return {fmt::format("{}: {}\n{}Winners: {}\nTrials: {}\nReport: {}\n", results.title(), results.effort(),
                      table.empty() ? "" : report::render_text(results.grid(shown, false)) + more, best.string(),
                      study.folder().trials_file().string(), folder.report().string()),
          {{"run", folder.path().string()},
           {"trials", study.log().trials().size()},
           {"failed", results.count(data::TrialState::failed)},
           {"stopped", results.count(data::TrialState::stopped)},
           {"best", table.records()}}};
}

}  // namespace archcast::cli
