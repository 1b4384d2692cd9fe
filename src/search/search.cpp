#include "search/search.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include "search/evolution.hpp"
#include "search/posing.hpp"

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

/// Throws a UserError if architectures that a search makes up could not be predicted.
void check_searchable(const std::vector<model::Predictor>& predictors) {
  predictors.front().space->check_variables("search");
  for (const model::Predictor& predictor : predictors) {
    if (const Strings features = predictor.features.structure->known_names(); !features.empty())
      fail("the run needs {} for each architecture, so it can only pick among the rows of a table; name one with {}",
           listing(features, "and"), option_name("candidates"));
  }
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
  return fmt::format("{}{} {} {}", quantity.name, end, limit.upper ? "≤" : "≥", limit.bound);
}

SearchResult find_best(const std::vector<model::Predictor>& predictors, const SearchOptions& options,
                       const Diffusion& diffusion, const Runner& runner) {
  const bool listed = !options.candidates.empty();
  if (!listed) check_searchable(predictors);
  const model::ScoreModel* score_model = nullptr;
  for (const model::Predictor& predictor : predictors) {
    if (predictor.score_model) score_model = predictor.score_model.get();
  }
  SearchResult result{{pose_problem(predictors, options, runner), runner}, options.method};
  if (result.method == SearchMethod::automatic)
    result.method = score_model != nullptr && diffusion && predictors.front().space->shape().raw_features
                        ? SearchMethod::diffusion
                        : SearchMethod::evolution;

  Archive& archive = result.archive;
  const std::size_t usual_budget = result.method == SearchMethod::diffusion ? 1536 : 8000;
  const std::size_t budget =
      options.budget > 0 ? options.budget : std::max<std::size_t>(usual_budget, 4L * options.count);
  if (listed) {
    archive.add(options.candidates);
    if (const auto barred = std::ranges::count_if(archive.candidates(), &Candidate::barred); barred > 0)
      runner.note("{} of the candidates lie outside what the runs have seen, and {} would allow them", barred,
                  option_name("explore"));
  } else if (result.method == SearchMethod::evolution) {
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
  if (result.best.empty()) fail_for_limits(archive, !listed && result.method != SearchMethod::evolution);
  if (result.best.size() < options.count && options.pareto.empty())
    runner.warn("only {} of the architectures looked at meet the limits", result.best.size());
  warn_of_results(result, runner);
  return result;
}

}  // namespace archcast::search
