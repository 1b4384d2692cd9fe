#include "jobs/search_problem.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/log.hpp"
#include "train/run_folder.hpp"

namespace archcast {
namespace {

void load_models(const SearchOptions& options, PosedSearch& search) {
  Path first;
  const auto check_space = [&](const Path& run, const SpaceSpec& space) {
    if (first.empty()) {
      first = run;
      search.problem.space = make_space(space);
    }
    if (space == search.problem.space->spec()) return;
    fail("{}: its space is {}, and that of {} is {}{}", run.string(), space.name, first.string(),
         space.name == search.problem.space->name() ? "another " : "", search.problem.space->name());
  };
  for (const Path& run : options.runs) {
    for (const Path& file : RunFolder::find_exports(run)) {
      if (!is_score_model(file)) {
        check_space(run, search.predictors.emplace_back(file, options.compute).info().space);
      } else {
        if (search.generator) warn("{}: its score model replaces that of an earlier run", run.string());
        check_space(run, search.generator.emplace(file, options.compute).info().space);
      }
    }
  }
}

/// Adds each label from the first run that has it for the task or hardware. Returns why the others could not be added.
std::map<std::string, std::string> add_labels(const ContextChoice& choice, PosedSearch& search) {
  auto& quantities = search.problem.quantities;
  std::map<std::string, std::string> reasons;
  std::map<Context, std::string> unused{{Context::task, choice.task}, {Context::hardware, choice.hardware}};
  std::map<Context, std::string> refusals;
  for (Predictor& predictor : search.predictors) {
    for (const LabelSpec& label : predictor.info().labels) {
      if (std::ranges::count(quantities, label.name, &Quantity::name) > 0) continue;
      try {
        const auto [head, task] = Inference::route(predictor, label, choice);
        quantities.push_back({label.name, label.better, &predictor, head, task});
        unused.erase(label.per);
      } catch (const UserError& error) {
        reasons.emplace(label.name, error.what());
        refusals.emplace(label.per, error.what());
      }
    }
  }
  for (const auto& [per, name] : unused) {
    if (name.empty()) continue;
    if (refusals.contains(per)) fail("{}", refusals[per]);
    fail("--{0} {1}: no label of these runs depends on the {0}", context_names[static_cast<int>(per)], name);
  }
  return reasons;
}

/// Those that any run learned from, within the range of every run.
std::vector<int> known_resolutions(const Problem& problem) {
  std::set<int> known;
  int least = 0;
  int most = std::numeric_limits<int>::max();
  for (const Quantity& quantity : problem.quantities) {
    if (quantity.predictor == nullptr || quantity.predictor->info().least_resolution == 0) continue;
    const PredictorInfo& info = quantity.predictor->info();
    known.insert(info.resolutions.begin(), info.resolutions.end());
    known.insert({info.least_resolution, info.most_resolution});
    least = std::max(least, info.least_resolution);
    most = std::min(most, info.most_resolution);
  }
  if (known.empty()) return problem.space->shape().resolutions;
  if (least > most)
    fail("one run learned from resolutions up to {}, and another from {} up; name those to search with --resolution",
         most, least);
  return {known.lower_bound(least), known.upper_bound(most)};
}

}  // namespace

PosedSearch::PosedSearch(const SearchOptions& options) {
  load_models(options, *this);
  const auto reasons = add_labels(options.context, *this);
  if (problem.space->has_layers())
    problem.quantities.insert(problem.quantities.end(), {{.name = "macs", .head = 0}, {.name = "params", .head = 1}});

  const auto find = [&](const char* flag, const std::string& label) {
    Strings names;
    for (const Quantity& quantity : problem.quantities) names.push_back(quantity.name);
    const std::string key = column_key(label) == "parameters" ? "params" : column_key(label);
    if (const auto found = position(names, key)) return *found;
    if (reasons.contains(key)) fail("{}", reasons.at(key));
    if (key == "macs" || key == "params") problem.space->check_layers();
    for (const auto& [name, reason] : reasons) {
      if (!position(names, name)) names.push_back(name);
    }
    fail("{} {}: no run predicts this; there is {}{}", flag, label,
         names.empty() ? "no predictor" : listing(names, "and"), did_you_mean(key, names));
  };
  if (options.maximize.empty() == options.minimize.empty()) fail("give either --maximize or --minimize, with a label");
  problem.goals.push_back(options.minimize.empty() ? Goal{find("--maximize", options.maximize), true}
                                                   : Goal{find("--minimize", options.minimize), false});
  if (!options.pareto.empty()) {
    const std::size_t second = find("--pareto", options.pareto);
    if (second == problem.goals.front().quantity)
      fail("--pareto {}: that is the goal already; name the label to trade it against", options.pareto);
    problem.goals.push_back({second, problem.quantities[second].better == Better::higher});
  }
  for (const auto& [label, value, upper] : options.bounds)
    problem.limits.push_back({find(upper ? "--limit" : "--at-least", label), value, upper, options.cautious});

  for (const int resolution : options.resolutions) problem.space->check_resolution(resolution);
  problem.resolutions = options.resolutions.empty() ? known_resolutions(problem) : options.resolutions;
  std::ranges::sort(problem.resolutions);
}

}  // namespace archcast
