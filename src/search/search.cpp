#include "search/search.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include "search/breeding.hpp"
#include "search/evolution.hpp"
#include "search/problem_builder.hpp"
#include "search/stand_in.hpp"

namespace archcast::search {
namespace {

[[noreturn]] void fail_for_limits(const Archive& archive, bool suggest_evolution) {
  const Problem& problem = archive.problem();
  const auto only_barred = [](const Candidate& one) { return one.barred && one.violation == 1; };
  if (archive.candidates().empty() || std::ranges::any_of(archive.candidates(), only_barred))
    fail("all that was found{} lies outside what the runs have seen; add {} to accept that",
         problem.limits.empty() ? "" : " within the limits", option_name("explore"));
  Strings lines;
  for (const Limit& limit : problem.limits) {
    const auto nearest = std::ranges::min_element(
        archive.candidates(), {}, [&](const Candidate& one) { return limit.excess(one.estimates[limit.quantity]); });
    lines.push_back(fmt::format("{} (the {} value found is {})", describe_limit(problem, limit),
                                limit.upper ? "smallest" : "largest",
                                format_number(limit.value(nearest->estimates[limit.quantity]),
                                              problem.quantities[limit.quantity].exact ? 0 : 6)));
  }
  std::string hint = !suggest_evolution ? "" : fmt::format("; {} evolution reaches further", option_name("method"));
  if (!problem.subspace.allowed.empty() && problem.subspace.allowed != problem.space->shape().choices)
    hint += fmt::format("; {} also tries the choices that the runs have not seen", option_name("explore"));
  fail("none of the {} looked at meets {}{}{}", count_of(archive.candidates().size(), "architecture"),
       listing(lines, "and"), lines.size() > 1 ? " together" : "", hint);
}

/// Half of how much two random architectures differ, on average.
double clear_difference(const Problem& problem, std::uint64_t seed) {
  Rng rng(seed);
  const Architectures samples = gather_valid(
      problem, 200, rng, [&] { return draw(problem, rng); }, [](const space::Architecture&) { return true; });
  std::vector<double> differences{0};
  for (std::size_t at = 1; at < samples.size(); ++at)
    differences.push_back(difference(problem, samples[at - 1], samples[at]));
  return std::max(mean(differences) / 2, 1e-9);
}

/// Takes the best, bars all that is like it, and searches on. `further` is how many more to look at for each result.
Indices pick_diverse(Archive& archive, const SearchOptions& options, std::size_t further) {
  constexpr std::size_t most_searches = 20;
  const double radius = clear_difference(archive.problem(), options.seed);
  Progress progress(archive.runner(), "finding different ones", options.count);
  Indices picks;
  while (picks.size() < options.count) {
    if (!picks.empty() && picks.size() < most_searches && further > 0)
      improve(archive, archive.candidates().size() + further, mix_seed(options.seed, picks.size()));
    const auto best = archive.best(1);
    if (best.empty()) break;
    picks.push_back(best.front() - archive.candidates().data());
    archive.avoid(best.front()->architecture, radius);
    progress.advance();
  }
  archive.avoid_none();
  const Goal& goal = archive.problem().goals.front();
  std::ranges::stable_sort(picks, std::greater(), [&](std::size_t pick) {
    return goal.sign() * archive.candidates()[pick].estimates[goal.quantity].value;
  });
  return picks;
}

/// With one goal, says if the best result has been beaten by one that only lies outside.
void note_better_outside(const SearchResult& result, const Runner& runner) {
  const Problem& problem = result.archive.problem();
  if (problem.goals.size() != 1) return;
  const Goal& goal = problem.goals.front();
  const auto score = [&](const Candidate& one) { return goal.sign() * one.estimates[goal.quantity].value; };
  const double best = score(result.archive.candidates()[result.best.front()]);
  const auto is_better = [&](const Candidate& one) { return one.barred && one.violation == 1 && score(one) > best; };
  if (std::ranges::any_of(result.archive.candidates(), is_better))
    runner.note("some that are predicted to be better lie outside what the runs have seen, and {} would allow them",
                option_name("explore"));
}

/// Says what speaks against the results: the verdicts on their predictors, and how many lie outside.
void warn_of_results(const SearchResult& result, const Runner& runner) {
  const Problem& problem = result.archive.problem();
  std::set<std::size_t> outside;
  std::string first_reason;
  for (std::size_t at = 0; at < problem.quantities.size(); ++at) {
    const Quantity& quantity = problem.quantities[at];
    if (const std::string warning = quantity.output.quality_warning(); !warning.empty()) runner.warn("{}", warning);
    for (const std::size_t position : result.best) {
      const Candidate& candidate = result.archive.candidates()[position];
      if (!candidate.estimates[at].outside) continue;
      outside.insert(position);
      if (!first_reason.empty()) continue;
      const std::vector tasks(quantity.task.empty() ? 0 : 1, &quantity.task);
      model::Batch batch(quantity.predictor->features, {&candidate.architecture, 1}, tasks, runner);
      first_reason = fmt::format("for {}, {}", quantity.output.title(), quantity.output.explain_outside(batch));
    }
  }
  if (!outside.empty())
    runner.warn("{} of {} {} outside what the model has seen, and so got wider intervals. In the first, {}",
                outside.size(), count_of(result.best.size(), "result"), outside.size() == 1 ? "lies" : "lie",
                first_reason);
}

}  // namespace

std::string describe_limit(const Problem& problem, const Limit& limit) {
  const Quantity& quantity = problem.quantities[limit.quantity];
  const char* end = !limit.cautious || quantity.exact ? "" : (limit.upper ? "_hi" : "_lo");
  return limit.describe(quantity.name + end);
}

namespace {

/// Looks at the listed candidates, or else at `budget` architectures by the method.
void run_method(Archive& archive, const SearchOptions& options, SearchMethod method, std::size_t budget,
                const std::function<void(std::size_t)>& diffuse) {
  if (!options.candidates.empty()) {
    archive.add(options.candidates);
  } else if (method == SearchMethod::evolution) {
    search_by_evolution(archive, budget, options.seed);
  } else if (method == SearchMethod::random) {
    search_randomly(archive, budget, options.seed);
  } else {
    constexpr std::size_t starts = 64;  // the samples that a hybrid search evolves
    diffuse(method == SearchMethod::hybrid ? std::min(starts, budget) : budget);
    if (method == SearchMethod::hybrid) {
      if (archive.candidates().empty()) search_randomly(archive, std::min(starts, budget), options.seed);
      improve(archive, budget, options.seed);
    }
    if (archive.candidates().empty())
      fail("no sample of the score model is a valid architecture; train it for more steps, or use {} evolution",
           option_name("method"));
  }
}

}  // namespace

SearchResult find_best(const std::vector<model::Predictor>& predictors, const SearchOptions& options,
                       const Diffusion& diffusion, const Runner& runner) {
  const bool listed = !options.candidates.empty();
  if (!listed) check_searchable(predictors);
  if (options.diverse && options.objectives.size() > 1) fail("give either {} or several goals", option_name("diverse"));
  if (options.diverse && !predictors.front().space->has_points())
    fail("ONNX files have no variables to differ in, so {} does not apply to them", option_name("diverse"));
  const model::ScoreModel* score_model = nullptr;
  for (const model::Predictor& predictor : predictors) {
    if (predictor.score_model) score_model = predictor.score_model.get();
  }
  SearchResult result{{pose_problem(predictors, options, runner), runner}, options.method};
  if (result.method == SearchMethod::automatic)
    result.method = score_model != nullptr && diffusion ? SearchMethod::hybrid : SearchMethod::evolution;

  Archive& archive = result.archive;
  const std::size_t usual_budget = result.method == SearchMethod::diffusion ? 1536 : 8000;
  const std::size_t budget =
      options.budget > 0 ? options.budget : std::max<std::size_t>(usual_budget, 4L * options.count);
  const bool diffuses = !listed && (result.method == SearchMethod::diffusion || result.method == SearchMethod::hybrid);
  if (diffuses && score_model == nullptr)
    fail("{} needs a score model, and no run has one; train configs/score.yaml, and name that run too",
         result.method == SearchMethod::hybrid ? "a hybrid search" : "diffusion");
  const auto search = [&](Archive& into) {
    run_method(into, options, result.method, budget,
               [&](std::size_t samples) { diffusion(into, *score_model, samples); });
  };
  const bool graphs_are_dear = std::ranges::any_of(archive.problem().quantities, needs_built_graphs);
  if (graphs_are_dear) {
    // Different ones are picked among what has been built, so that needs more to choose from.
    archive = search_with_few_graphs(archive.problem(), options.diverse ? std::max(options.count, 60) : options.count,
                                     search, runner);
  } else {
    search(archive);
  }
  if (const auto barred = std::ranges::count_if(archive.candidates(), &Candidate::barred); listed && barred > 0)
    runner.note("{} of the candidates lie outside what the runs have seen, and {} would allow them", barred,
                option_name("explore"));

  const bool evolves = !listed && !graphs_are_dear &&
                       (result.method == SearchMethod::evolution || result.method == SearchMethod::hybrid);
  if (options.diverse) {
    result.best = pick_diverse(archive, options, evolves ? budget / 3 : 0);
  } else {
    for (const Candidate* candidate : archive.best(options.count))
      result.best.push_back(candidate - archive.candidates().data());
  }
  if (result.best.empty()) fail_for_limits(archive, !listed && !evolves && !graphs_are_dear);
  if (result.best.size() < options.count && options.objectives.size() == 1)
    runner.warn("only {} of the architectures looked at meet the limits{}", result.best.size(),
                options.diverse ? " and clearly differ" : "");
  if (!listed) note_better_outside(result, runner);
  warn_of_results(result, runner);
  return result;
}

}  // namespace archcast::search
