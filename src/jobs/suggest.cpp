#include <set>

#include "core/error.hpp"
#include "io/csv.hpp"
#include "jobs/adapt.hpp"
#include "jobs/saved_run.hpp"
#include "train/adaptation.hpp"

namespace archcast {
namespace {

LabelSpec choose_label(const PredictorInfo& info, const SuggestOptions& options) {
  Strings names;
  for (const LabelSpec& label : info.labels) names.push_back(label.name);
  const auto found =
      position(names, !options.label.empty() ? column_key(options.label)
                                             : (options.context.task.empty() ? "latency_ms" : "accuracy"));
  if (!found && (!options.label.empty() || names.empty()))
    fail("--label {}: this run predicts {}", options.label, listing(names, "and"));
  return info.labels[found.value_or(0)];
}

/// With `label`, rows whose cell for it is still blank are left out.
std::vector<Architecture> architectures_in(const Path& file, SavedRun& run, const std::string& label = "") {
  const Table table = read_for_run(file, run.path, run.predictor, {}).labels;
  auto subjects = parse_subjects(table, run.predictor.space());
  fill_resolutions(subjects, run.predictor.info().resolution);
  const auto column = label.empty() ? std::nullopt : table.find(label);
  std::vector<Architecture> result;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    if (!column || !table.text(row, column).empty()) result.push_back(subjects[row].architecture);
  }
  return result;
}

}  // namespace

Outcome suggest(const SuggestOptions& options) {
  check_not_input(options.out, options.run, options.measured);
  check_output(options.out, {options.candidates});
  SavedRun run(options.run, options.compute);
  const LabelSpec label = choose_label(run.predictor.info(), options);
  auto measured =
      options.measured.empty() ? std::vector<Architecture>() : architectures_in(options.measured, run, label.name);
  const std::string& context = label.per == Context::task ? options.context.task : options.context.hardware;
  if (!context.empty() && run.table) {
    for (const std::size_t row : run.table->split.learned()) {
      if (run.table->data.subjects[row].context(label.per) == context)
        measured.push_back(run.table->data.subjects[row].architecture);
    }
  }

  Adaptation adaptation(run.predictor, label, options.seed);
  auto candidates = options.candidates.empty() ? adaptation.sample(std::max(2000, 3 * options.count))
                                               : architectures_in(options.candidates, run);
  std::set<Architecture> seen(measured.begin(), measured.end());
  std::erase_if(candidates, [&](const Architecture& one) { return !seen.insert(one).second; });
  if (candidates.size() < options.count)
    fail("-n {}: only {} not been measured", options.count, count_of(candidates.size(), "candidate") + " have");

  const Space& space = run.predictor.space();
  Table table(space.has_resolution() ? Strings{"arch", "resolution"} : Strings{"arch"});
  for (const std::size_t pick : adaptation.choose(candidates, measured, options.count)) {
    table.add_row({space.format(candidates[pick].ops), std::to_string(candidates[pick].resolution)});
  }
  write_csv(options.out, table);
  return {
      fmt::format("Wrote {} to {}, given {} already measured\n", count_of(table.rows(), "architecture"),
                  options.out.string(), measured.size()),
      {{"out", options.out.string()}, {"rows", table.rows()}, {"label", label.name}, {"measured", measured.size()}}};
}

}  // namespace archcast
