#include "search/problem_builder.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include "model/regressors/cost_regressor.hpp"
#include "model/routing.hpp"
#include "model/seen_space.hpp"
#include "search/evolution.hpp"

namespace archcast::search {
namespace {

class ProblemBuilder {
 public:
  ProblemBuilder(const std::vector<model::Predictor>& predictors, const SearchOptions& options, const Runner& runner)
      : problem{.space = predictors.front().space} {
    for (const model::Predictor& predictor : predictors)
      add_labels(std::make_shared<model::Predictor>(predictor), options.context, runner);
    check_context_is_used(options.context);
    add_costs(std::make_shared<model::Predictor>(predictors.front()), options);

    for (const Objective& objective : options.objectives) problem.add_goal(find(objective.label), objective);
    for (const auto& [label, value, upper] : options.bounds)
      problem.limits.push_back({find(label), value, upper, options.cautious});
    avoid_failure(runner);
    problem.stays_inside = !options.explore;
    choose_grids(options.numbers, options.explore);
    if (options.explore) return;
    for (const std::size_t index : problem.deciding()) {
      const Quantity& quantity = problem.quantities[index];
      problem.subspace.intersect({quantity.output.support->choices});
      // No architecture can bring the task that the user named inside, so the results are only marked.
      if (!quantity.output.support->allows(quantity.task)) problem.stays_inside = false;
    }
    check_chosen_numbers();
  }

  Problem problem;

 private:
  void add_labels(const std::shared_ptr<const model::Predictor>& predictor, const data::Context& context,
                  const Runner& runner) {
    model::Router router(*predictor, runner);
    for (const data::LabelSpec& label : predictor->labels) {
      if (std::ranges::count(problem.quantities, label.name, &Quantity::name) > 0) continue;
      try {
        model::check_chosen_context(*predictor, label.per == data::Per::task
                                                    ? data::Context{.task = context.task, .classes = context.classes}
                                                    : data::Context{.hardware = context.name(label.per)});
        const model::Output& output = router.require(label, context);
        problem.quantities.push_back(
            {label.name, predictor, output, output.any_task ? router.task_code(context) : model::TaskCode()});
        used_.insert(label.per);
      } catch (const UserError& error) {
        refusals_by_label_.emplace(label.name, error.what());
        refusals_by_context_.emplace(label.per, error.what());
      }
    }
  }

  /// Every result of a space shows its MACs, parameters and KV cache, and other costs only if they are a goal or
  /// limited.
  void add_costs(const std::shared_ptr<const model::Predictor>& predictor, const Aim& aim) {
    const space::Space& space = *problem.space;
    Strings names = space.has_layers() || (space.has_points() && space.is_timed_by_graphs())
                        ? Strings{"macs", "params", "kv_cache_bytes"}
                        : Strings();
    for (const Objective& objective : aim.objectives) names.push_back(quantity_key(*problem.space, objective.label));
    for (const Bound& bound : aim.bounds) names.push_back(quantity_key(*problem.space, bound.label));
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (is_exact_cost(*problem.space, names[at]) && position(names, names[at]) == at)
        problem.quantities.push_back(exact_cost(names[at], predictor));
    }
  }

  /// Keeps away from where trials have failed, unless the user has a goal or a limit for that.
  void avoid_failure(const Runner& runner) {
    const auto failure = std::ranges::find(problem.quantities, data::failure_label, &Quantity::name);
    const std::size_t index = failure - problem.quantities.begin();
    if (failure != problem.quantities.end() && !problem.deciding().contains(index))
      problem.limits.push_back({index, model::tolerable_failure(*failure->predictor, runner)});
  }

  void check_context_is_used(const data::Context& context) const {
    for (const data::Per per : {data::Per::task, data::Per::hardware}) {
      if (context.name(per).empty() || used_.contains(per)) continue;
      if (refusals_by_context_.contains(per)) fail("{}", refusals_by_context_.at(per));
      fail("{} {}: no label of these runs depends on the {}", option_name(data::noun_of(per)), context.name(per),
           data::noun_of(per));
    }
  }

  std::size_t find(const std::string& label) const {
    Strings names;
    for (const Quantity& quantity : problem.quantities) names.push_back(quantity.name);
    const std::string key = quantity_key(*problem.space, label);
    if (const auto found = position(names, key)) return *found;

    if (refusals_by_label_.contains(key)) fail("{}", refusals_by_label_.at(key));
    if (key == "kv_cache_bytes") fail("only the decoders of the space transformer have a {}", key);
    if (std::ranges::count(model::exact_cost_names, key) > 0) problem.space->check_layers();
    for (const auto& [name, reason] : refusals_by_label_) {
      if (!position(names, name)) names.push_back(name);
    }
    fail("no run predicts {}; there is {}{}", excerpt(label), names.empty() ? "no predictor" : listing(names, "and"),
         did_you_mean(key, names));
  }

  /// The values that any output learned from, and unless it may `explore`, that lie inside for every output.
  std::vector<double> learned_values(std::size_t variable, bool explore) const {
    const space::NumberVariable& about = problem.space->numbers()[variable];
    std::set<double> known;
    for (const Quantity& quantity : problem.quantities) {
      const space::Grids& seen = quantity.output.support->numbers;
      if (!seen.empty()) known.insert(seen[variable].begin(), seen[variable].end());
    }
    // Any value between those that were seen will do.
    if (about.continuous) known.insert(about.grid.begin(), about.grid.end());
    if (known.empty()) return about.grid;
    if (explore) return {known.begin(), known.end()};
    for (const Quantity& quantity : problem.quantities)
      std::erase_if(known, [&](double value) { return !quantity.output.support->allows(about, value); });
    if (known.empty())
      fail("the runs have seen no {0} in common; name those to search with {1}", about.name, option_name(about.name));
    return {known.begin(), known.end()};
  }

  /// Naming a value outside permits extrapolation. It is refused if an output saw only one value, since the search
  /// would then assume that a lower resolution costs no accuracy.
  void check_chosen_numbers() {
    for (std::size_t variable = 0; variable < problem.grids.size(); ++variable) {
      const space::NumberVariable& about = problem.space->numbers()[variable];
      for (const std::size_t index : problem.deciding()) {
        const Quantity& quantity = problem.quantities[index];
        const model::Support& support = *quantity.output.support;
        for (const double value : problem.grids[variable]) {
          if (support.allows(about, value)) continue;
          if (support.never_varied(about))
            fail(
                "{0} {1}: {2} was learned at one other {3} alone, so the {3}'s effect is unknown; add {4} to search "
                "there all the same",
                option_name(about.name), value, quantity.output.title(), about.name, option_name("explore"));
          problem.stays_inside = false;
        }
      }
    }
  }

  bool is_decided_by_layers() const {
    return std::ranges::any_of(problem.deciding(), [&](std::size_t quantity) {
      return problem.quantities[quantity].output.regressor->takes(model::Input::layers);
    });
  }

  void choose_grids(const std::map<std::string, std::vector<double>>& chosen, bool explore) {
    const space::Space& space = *problem.space;
    check_named_numbers(space, chosen);
    for (std::size_t variable = 0; variable < space.numbers().size(); ++variable) {
      const auto values = chosen.find(space.numbers()[variable].name);
      // The layer model marks its own rows, so it cannot be asked beforehand whether a named value lies outside.
      if (values != chosen.end() && !values->second.empty() && is_decided_by_layers()) problem.stays_inside = false;
      std::ranges::sort(problem.grids.emplace_back(
          values == chosen.end() || values->second.empty() ? learned_values(variable, explore) : values->second));
    }
  }

  std::set<data::Per> used_;
  /// Why a label could not be predicted for the context.
  std::map<std::string, std::string> refusals_by_label_;
  std::map<data::Per, std::string> refusals_by_context_;
};

}  // namespace

void check_searchable(const std::vector<model::Predictor>& predictors) {
  predictors.front().space->check_variables("search");
  for (const model::Predictor& predictor : predictors) {
    if (const Strings features = predictor.features.structure->known_names(); !features.empty())
      fail("the run needs {} for each architecture, so it can only pick among the rows of a table; name one with {}",
           listing(features, "and"), option_name("candidates"));
  }
}

void check_named_numbers(const space::Space& space, const std::map<std::string, std::vector<double>>& numbers) {
  for (const auto& [name, values] : numbers) {
    const auto variable = std::ranges::find(space.numbers(), name, &space::NumberVariable::name);
    if (variable == space.numbers().end() && name != space::resolution_variable)
      fail("the space {} has no variable {}", space.name(), excerpt(name));
    for (const double value : values)
      variable == space.numbers().end() ? space.check_resolution(std::lround(value)) : variable->check(value);
  }
}

Problem pose_problem(const std::vector<model::Predictor>& predictors, const SearchOptions& options,
                     const Runner& runner) {
  Problem problem = ProblemBuilder(predictors, options, runner).problem;
  for (std::size_t at = 0; at < problem.grids.size(); ++at) {
    const space::NumberVariable& variable = problem.space->numbers()[at];
    if (const std::vector<double>& grid = problem.grids[at];
        variable.continuous && 2 * grid.size() < variable.grid.size())
      runner.warn("{} is searched only from {:g} to {:g}, which the run has seen; {} allows all of its range",
                  variable.name, grid.front(), grid.back(), option_name("explore"));
  }
  return problem;
}

}  // namespace archcast::search
