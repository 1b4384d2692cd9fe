#include "api/study/suggesting.hpp"

#include <set>

#include "api/study/study.hpp"
#include "data/descriptions.hpp"
#include "model/seen_space.hpp"
#include "model/suggest.hpp"
#include "search/optimizer.hpp"

namespace archcast::api {
namespace {

data::LabelSpec choose_label(const model::Predictor& predictor, const SuggestOptions& options) {
  Strings names;
  for (const data::LabelSpec& label : predictor.labels) names.push_back(label.name);
  const auto found = position(
      names, !options.label.empty() ? data::column_key(options.label)
                                    : (options.aim.context.task.empty() ? data::latency_label : data::accuracy_label));
  if (!found && (!options.label.empty() || names.empty()))
    fail("{} {}: this run predicts {}", option_name("label"), options.label, listing(names, "and"));
  return predictor.labels[found.value_or(0)];
}

/// With `label`, rows whose cell for it is still blank are left out.
std::vector<space::Architecture> listed_architectures(const io::Input& file, const Run& run,
                                                      const SuggestOptions& options, const std::string& label = "") {
  const model::Predictor& predictor = run.predictor;
  data::Frame table = read_for_run({file}, run.identity, predictor,
                                   {.inputs = options.inputs, .needs_labels = !label.empty()}, options.runner)
                          .labels;
  keep_whole_trials(predictor, table, options.runner);
  const auto subjects = subjects_for(predictor, table);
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

/// Where each needs a call of the user's function, a random part of them.
std::vector<space::Architecture> with_graphs(const model::Predictor& predictor,
                                             std::vector<space::Architecture> candidates,
                                             const SuggestOptions& options) {
  if (!predictor.needs_built_graphs()) return candidates;
  const std::size_t given = candidates.size();
  Rng(options.aim.seed).shuffle(candidates);
  candidates = model::build_within_budget(predictor, std::move(candidates), options.runner);
  if (!options.aim.candidates.empty() && candidates.size() < given)
    options.runner.note("{} of the {} candidates are weighed, since each needs its graph", candidates.size(), given);
  return candidates;
}

std::vector<space::Architecture> choose_candidates(const Run& run, const data::LabelSpec& label,
                                                   const SuggestOptions& options) {
  const model::Predictor& predictor = run.predictor;
  const std::size_t count = std::max(2000, 3 * options.count);
  const bool listed = !options.aim.candidates.empty();
  if (!predictor.space->has_points() && !listed)
    fail("the space {} cannot be sampled; name a folder or table of ONNX files with {}", predictor.space->name(),
         option_name("candidates"));
  if (const Strings features = predictor.features.structure->known_names(); !features.empty() && !listed)
    fail("the run needs {} for each architecture; name a table that has them with {}", listing(features, "and"),
         option_name("candidates"));
  // A file that lies outside is among the most useful to time, and the user has chosen it.
  if (options.aim.explore || !predictor.space->has_points())
    return with_graphs(predictor,
                       listed ? listed_architectures(options.aim.candidates, run, options)
                              : model::sample_within_range(predictor, count, options.aim.seed),
                       options);

  const auto all = with_graphs(predictor,
                               listed ? listed_architectures(options.aim.candidates, run, options)
                                      : model::sample_seen(predictor, label, count, options.aim.seed),
                               options);
  const std::vector<bool> inside = model::lie_inside(predictor, label, all, options.runner);
  std::vector<space::Architecture> candidates;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (inside[at]) candidates.push_back(all[at]);
  }
  if (candidates.size() < all.size() && candidates.size() < options.count)
    fail("only {} of {} candidates lie inside what the run has seen; add {} to pick from all", candidates.size(),
         all.size(), option_name("explore"));
  if (listed && candidates.size() < all.size())
    options.runner.note("{} of the candidates lie outside what the run has seen, and {} would allow them",
                        all.size() - candidates.size(), option_name("explore"));
  return candidates;
}

Picks pick_to_learn(const Run& run, const SuggestOptions& options) {
  const model::Predictor& predictor = run.predictor;
  const AimArguments& aim = options.aim;
  if (!aim.bounds.empty() || !aim.pareto.empty() || !aim.resolutions.empty() || options.noisy)
    fail("limits, {}, {} and {} need a goal; give {} or {}", option_name("pareto"), option_name("resolution"),
         option_name("noisy"), option_name("maximize"), option_name("minimize"));
  const data::LabelSpec label = choose_label(predictor, options);
  for (const std::string& warning : predictor.quality_warnings()) options.runner.warn("{}", warning);

  auto measured = options.measured.empty() ? std::vector<space::Architecture>()
                                           : listed_architectures(options.measured, run, options, label.name);
  const std::string context = label.per == data::Per::task
                                  ? data::parse_task(aim.context.task, predictor.task_features.names()).task
                                  : aim.context.hardware;
  if (const auto rows = context.empty() ? std::nullopt : run.dataset(options.runner)) {
    for (const std::size_t row : rows->split.learned()) {
      const data::Subject& subject = rows->subjects[row];
      if (subject.context.name(label.per) == context) measured.push_back(subject.architecture);
    }
  }
  const auto candidates = unlikely_to_fail(predictor, choose_candidates(run, label, options), options.runner);

  return {model::suggest(predictor, label, candidates, measured, options.count, aim.seed, options.runner), label.name,
          measured.size()};
}

void check_in_aim(const std::string& label, const search::Optimizer& optimizer) {
  Strings names;
  for (const search::SurrogateModel& quantity : optimizer.quantities()) names.push_back(quantity.label().name);
  if (!position(names, search::quantity_key(optimizer.space(), label)))
    fail("{} {} is neither a goal nor limited{}", option_name("label"), excerpt(label), did_you_mean(label, names));
}

/// The trials so far are the measured rows, and the run's own rows of that task or hardware.
Picks pick_for_goal(const Run& run, const SuggestOptions& options) {
  const Runner& runner = options.runner;
  Study study({&run},
              {.aim = options.aim,
               .noisy = options.noisy,
               .earlier = options.measured,
               .read = {.inputs = options.inputs},
               .measured_label = options.label.empty() ? options.aim.objectives.front().label : options.label,
               .continues_run = true},
              runner);
  const search::Optimizer& optimizer = study.optimizer();
  const std::vector<search::Trial>& trials = study.earlier_trials();
  if (!options.label.empty()) check_in_aim(options.label, optimizer);
  Strings known;
  for (const data::LabelSpec& label : run.predictor.labels) known.push_back(label.name);
  for (const search::SurrogateModel& quantity : optimizer.quantities()) {
    const std::string& name = quantity.label().name;
    const bool is_listed =
        std::ranges::any_of(trials, [&](const search::Trial& one) { return one.labels.contains(name); });
    if (is_listed || quantity.is_exact()) continue;
    if (!position(known, name))
      fail("the run predicts {}, and no row has {}{}", listing(known, "and"), excerpt(name), did_you_mean(name, known));
    if (!quantity.can_forecast())
      runner.warn("nothing is known of {} yet, so the picks are random: {}", name, quantity.priors().refusal);
  }
  study.warn_of_predictions(runner);
  Picks picks{study.ask(options.count, runner), optimizer.quantities().front().label().name};
  picks.measured = trials.size() - std::ranges::count(trials, data::TrialState::unfinished, &search::Trial::state);
  if (picks.architectures.empty()) fail("every architecture within the limits has been tried");
  if (picks.architectures.size() < options.count)
    runner.warn("only {} within the limits have not been tried", picks.architectures.size());
  return picks;
}

}  // namespace

Picks suggest(const Run& run, const SuggestOptions& options) {
  run.require_outputs();
  return options.aim.objectives.empty() ? pick_to_learn(run, options) : pick_for_goal(run, options);
}

}  // namespace archcast::api
