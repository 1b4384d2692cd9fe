#include "search/search.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include "model/regressors/cost_regressor.hpp"
#include "model/routing.hpp"
#include "search/evolution.hpp"

namespace archcast::search {
namespace {

/// Poses the problem that a search's options put to its predictors.
class ProblemBuilder {
 public:
  ProblemBuilder(const std::vector<model::Predictor>& predictors, const SearchOptions& options, const Runner& runner)
      : problem{.space = predictors.front().space} {
    for (const model::Predictor& predictor : predictors)
      add_labels(std::make_shared<model::Predictor>(predictor), options.context, runner);
    check_context_is_used(options.context);
    if (problem.space->has_layers()) {
      const auto first = std::make_shared<model::Predictor>(predictors.front());
      for (const auto& [name, column] : {std::pair("macs", space::cost::macs), {"params", space::cost::parameters}})
        problem.quantities.push_back({.name = name,
                                      .predictor = first,
                                      .regressor = std::make_shared<model::CostRegressor>(column),
                                      .exact = true});
    }

    problem.goals.push_back({find(options.goal), options.maximise});
    if (!options.pareto.empty()) {
      const std::size_t second = find(options.pareto);
      if (second == problem.goals.front().quantity)
        fail("{} {}: that is the goal already; name the label to trade it against", option_name("pareto"),
             options.pareto);
      problem.goals.push_back({second, problem.quantities[second].better == data::Better::higher});
    }
    for (const auto& [label, value, upper] : options.bounds)
      problem.limits.push_back({find(label), value, upper, options.cautious});
    choose_grids(options.numbers);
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
                                                    ? data::Context{context.task, context.classes}
                                                    : data::Context{.hardware = context.name(label.per)});
        const model::Output& output = router.require(label, context);
        problem.quantities.push_back({label.name, label.better, predictor, output.regressor,
                                      output.any_task ? router.task_code(context) : model::TaskCode()});
        used_.insert(label.per);
      } catch (const UserError& error) {
        refusals_by_label_.emplace(label.name, error.what());
        refusals_by_context_.emplace(label.per, error.what());
      }
    }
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
    const std::string key = data::column_key(label) == "parameters" ? "params" : data::column_key(label);
    if (const auto found = position(names, key)) return *found;

    if (refusals_by_label_.contains(key)) fail("{}", refusals_by_label_.at(key));
    if (key == "macs" || key == "params") problem.space->check_layers();
    for (const auto& [name, reason] : refusals_by_label_) {
      if (!position(names, name)) names.push_back(name);
    }
    fail("no run predicts {}; there is {}{}", excerpt(label), names.empty() ? "no predictor" : listing(names, "and"),
         did_you_mean(key, names));
  }

  /// The values that any predictor learned from, within the range of every predictor.
  std::vector<double> learned_values(std::size_t variable) const {
    const space::NumberVariable& about = problem.space->numbers()[variable];
    std::set<double> known;
    double least = about.least;
    double most = about.most;
    for (const Quantity& quantity : problem.quantities) {
      if (quantity.exact || quantity.predictor->seen_numbers.empty()) continue;
      const auto& seen = quantity.predictor->seen_numbers[variable];
      known.insert(seen.begin(), seen.end());
      least = std::max(least, seen.front());
      most = std::min(most, seen.back());
    }
    if (known.empty()) return about.grid;
    if (least > most)
      fail("one run learned from a {} of up to {}, and another from {} up; name those to search with {}", about.name,
           most, least, option_name(about.name));
    return {known.lower_bound(least), known.upper_bound(most)};
  }

  void choose_grids(const std::map<std::string, std::vector<double>>& chosen) {
    const space::Space& space = *problem.space;
    for (const auto& [name, values] : chosen) {
      const auto variable = std::ranges::find(space.numbers(), name, &space::NumberVariable::name);
      if (variable == space.numbers().end() && name != space::resolution_variable)
        fail("the space {} has no variable {}", space.name(), excerpt(name));
      for (const double value : values)
        variable == space.numbers().end() ? space.check_resolution(std::lround(value)) : variable->check(value);
    }
    for (std::size_t variable = 0; variable < space.numbers().size(); ++variable) {
      const auto values = chosen.find(space.numbers()[variable].name);
      std::ranges::sort(problem.grids.emplace_back(
          values == chosen.end() || values->second.empty() ? learned_values(variable) : values->second));
    }
  }

  std::set<data::Per> used_;
  /// Why a label could not be predicted for the context.
  std::map<std::string, std::string> refusals_by_label_;
  std::map<data::Per, std::string> refusals_by_context_;
};

[[noreturn]] void fail_for_limits(const Archive& archive, SearchMethod method) {
  const Problem& problem = archive.problem();
  Strings lines;
  for (const Limit& limit : problem.limits) {
    const auto nearest = std::ranges::min_element(
        archive.candidates(), {}, [&](const Candidate& one) { return limit.excess(one.estimates[limit.quantity]); });
    lines.push_back(fmt::format("{} (the {} value found is {})", describe_limit(problem, limit),
                                limit.upper ? "smallest" : "largest",
                                format_number(limit.value(nearest->estimates[limit.quantity]),
                                              problem.quantities[limit.quantity].exact ? 0 : 6)));
  }
  fail("none of the {} looked at meets {}{}{}", count_of(archive.candidates().size(), "architecture"),
       listing(lines, "and"), lines.size() > 1 ? " together" : "",
       method == SearchMethod::evolution ? "" : fmt::format("; {} evolution reaches further", option_name("method")));
}

}  // namespace

std::string describe_limit(const Problem& problem, const Limit& limit) {
  const Quantity& quantity = problem.quantities[limit.quantity];
  const char* end = !limit.cautious || quantity.exact ? "" : (limit.upper ? "_hi" : "_lo");
  return fmt::format("{}{} {} {}", quantity.name, end, limit.upper ? "≤" : "≥", limit.bound);
}

SearchResult find_best(const std::vector<model::Predictor>& predictors, const SearchOptions& options,
                       const Diffusion& diffusion, const Runner& runner) {
  const model::ScoreModel* score_model = nullptr;
  for (const model::Predictor& predictor : predictors) {
    if (predictor.score_model) score_model = predictor.score_model.get();
  }
  SearchResult result{{ProblemBuilder(predictors, options, runner).problem, runner}, options.method};
  if (result.method == SearchMethod::automatic)
    result.method = score_model != nullptr && diffusion ? SearchMethod::diffusion : SearchMethod::evolution;

  Archive& archive = result.archive;
  const std::size_t usual_budget = result.method == SearchMethod::diffusion ? 1536 : 8000;
  const std::size_t budget =
      options.budget > 0 ? options.budget : std::max<std::size_t>(usual_budget, 4L * options.count);
  if (result.method == SearchMethod::evolution) {
    search_by_evolution(archive, budget, options.seed);
  } else if (result.method == SearchMethod::random) {
    search_randomly(archive, budget, options.seed);
  } else {
    if (score_model == nullptr)
      fail("diffusion needs a score model, and no run has one; train configs/score.yaml, and name that run too");
    diffusion(archive, *score_model, budget);
    if (archive.candidates().empty())
      fail("no sample of the score model is a valid architecture; train it for more steps, or use {} evolution",
           option_name("method"));
  }

  for (const Candidate* candidate : archive.best(options.count))
    result.best.push_back(candidate - archive.candidates().data());
  if (result.best.empty()) fail_for_limits(archive, result.method);
  if (result.best.size() < options.count && options.pareto.empty())
    runner.warn("only {} of the architectures looked at meet the limits", result.best.size());
  return result;
}

}  // namespace archcast::search
