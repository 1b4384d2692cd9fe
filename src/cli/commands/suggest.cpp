#include "api/saved_run.hpp"
#include "cli/commands/adapt.hpp"
#include "cli/output.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "model/adapt.hpp"

namespace archcast::cli {
namespace {

data::LabelSpec choose_label(const model::Predictor& predictor, const SuggestOptions& options) {
  Strings names;
  for (const data::LabelSpec& label : predictor.labels) names.push_back(label.name);
  const auto found = position(names, !options.label.empty()
                                         ? data::column_key(options.label)
                                         : (options.context.task.empty() ? data::latency_label : data::accuracy_label));
  if (!found && (!options.label.empty() || names.empty()))
    fail("--label {}: this run predicts {}", options.label, listing(names, "and"));
  return predictor.labels[found.value_or(0)];
}

/// With `label`, rows whose cell for it is still blank are left out.
std::vector<space::Architecture> listed_architectures(const Path& file, const model::Predictor& predictor,
                                                      const SuggestOptions& options, const std::string& label = "") {
  data::Table table =
      api::read_for_run({file}, options.run, predictor,
                        {.input_shapes = options.input_shapes, .networks_first = predictor.space->has_files()},
                        options.runner)
          .labels;
  api::drop_partial_trials(predictor, table, options.runner);
  const auto subjects = api::subjects_for(predictor, table);
  const auto column = label.empty() ? std::nullopt : table.find(label);
  std::vector<space::Architecture> result;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    if (!column || !table.text(row, column).empty()) result.push_back(subjects[row].architecture);
  }
  return result;
}

std::vector<space::Architecture> unlikely_to_fail(const model::Predictor& predictor,
                                                  std::vector<space::Architecture> candidates, const Runner& runner) {
  const auto outputs = predictor.outputs_of(data::failure_label);
  if (outputs.empty()) return candidates;
  const double most = model::tolerable_failure(predictor, runner);
  model::Batch batch(predictor.features, candidates, {}, runner);
  const data::Estimates chances = outputs.front()->predict(batch);
  std::vector<space::Architecture> kept;
  for (std::size_t at = 0; at < candidates.size(); ++at) {
    if (chances[at].value <= most) kept.push_back(std::move(candidates[at]));
  }
  if (kept.size() < candidates.size())
    runner.note("left out {} with a {} above {}", count_of(candidates.size() - kept.size(), "candidate"),
                data::failure_label, most);
  return kept;
}

std::vector<space::Architecture> choose_candidates(const model::Predictor& predictor, const data::LabelSpec& label,
                                                   const SuggestOptions& options) {
  const std::size_t count = std::max(2000, 3 * options.count);
  const bool listed = !options.candidates.empty();
  if (predictor.space->has_files() && !listed)
    fail("the space {} cannot be sampled; name a folder or table of ONNX files with --candidates",
         predictor.space->name());
  if (const Strings features = predictor.features.structure->known_names(); !features.empty() && !listed)
    fail("the run needs {} for each architecture; name a table that has them with --candidates",
         listing(features, "and"));
  // A file that lies outside is among the most useful to time, and the user has chosen it.
  if (options.explore || predictor.space->has_files())
    return listed ? listed_architectures(options.candidates, predictor, options)
                  : model::sample_within_range(predictor, count, options.seed);

  const auto all = listed ? listed_architectures(options.candidates, predictor, options)
                          : model::sample_seen(predictor, label, count, options.seed);
  const std::vector<bool> inside = model::lie_inside(predictor, label, all, options.runner);
  std::vector<space::Architecture> candidates;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (inside[at]) candidates.push_back(all[at]);
  }
  if (candidates.size() < all.size() && candidates.size() < options.count)
    fail("only {} of {} candidates lie inside what the run has seen; add --explore to pick from all", candidates.size(),
         all.size());
  if (listed && candidates.size() < all.size())
    options.runner.note("{} of the candidates lie outside what the run has seen, and --explore would allow them",
                        all.size() - candidates.size());
  return candidates;
}

}  // namespace

Outcome suggest_rows(const SuggestOptions& options) {
  check_not_input(options.out, options.run, options.measured);
  check_output(options.out, {options.candidates});
  const api::SavedRun run = api::SavedRun::load(options.run, options.runner);
  const model::Predictor& predictor = run.predictor;
  require_outputs(predictor, options.run);
  const data::LabelSpec label = choose_label(predictor, options);
  for (const std::string& warning : predictor.quality_warnings()) options.runner.warn("{}", warning);

  auto measured = options.measured.empty() ? std::vector<space::Architecture>()
                                           : listed_architectures(options.measured, predictor, options, label.name);
  const std::string& context = label.per == data::Per::task ? options.context.task : options.context.hardware;
  if (!context.empty() && run.dataset) {
    for (const std::size_t row : run.dataset->split.learned()) {
      const data::Subject& subject = run.dataset->subjects[row];
      if (subject.context.name(label.per) == context) measured.push_back(subject.architecture);
    }
  }
  const auto candidates = unlikely_to_fail(predictor, choose_candidates(predictor, label, options), options.runner);

  const auto picks =
      model::suggest(predictor, label, candidates, measured, options.count, options.seed, options.runner);
  data::Table table = predictor.space->has_files() ? data::network_table(picks, options.out)
                                                   : data::architecture_table(*predictor.space, picks);
  data::name_space(table, *predictor.space);
  write_table(options.out, table);
  return {
      fmt::format("Wrote {} to {}, given {} already measured\n", count_of(picks.size(), "architecture"),
                  output_name(options.out), measured.size()),
      {{"out", options.out.string()}, {"rows", picks.size()}, {"label", label.name}, {"measured", measured.size()}}};
}

}  // namespace archcast::cli
