#include "api/search/verification.hpp"

#include <algorithm>

#include "api/calls.hpp"
#include "data/conditions.hpp"
#include "measure/timing.hpp"

namespace archcast::api {
namespace {

constexpr int most_searches = 5;

class Verifier {
 public:
  Verifier(const search::Problem& problem, const RuntimeChoice& choice, std::uint64_t seed, Runner runner)
      : problem_(problem), runner_(std::move(runner)) {
    const auto found = std::ranges::find(problem.quantities, data::latency_label, &search::Quantity::name);
    if (found != problem.quantities.end()) {
      latency_ = found - problem.quantities.begin();
      auto conditions = data::Setup::parse(found->output.context, found->output.conditions).conditions;
      batch_ =
          static_cast<int>(std::clamp(parse_integer(conditions["batch"]).value_or(found->output.batch), 1L, 4096L));
      if (runner_.threads == 0)
        runner_.threads = static_cast<int>(std::clamp(parse_integer(conditions["threads"]).value_or(0), 0L, 1024L));
    }
    runtime_ = make_runtime(choice, *problem.space, seed, runner_);
    timer_ = std::make_unique<measure::Timer>(
        *runtime_, measure::TimingOptions{choice.command.empty() ? measure::TimingOptions().repeats : 1, seed},
        runner_);
  }

  /// Times those of the results that are new.
  void time(const search::SearchResult& result) {
    std::vector<const search::Candidate*> candidates;
    std::vector<space::Architecture> architectures;
    for (const std::size_t at : result.best) {
      const search::Candidate& candidate = result.archive.candidates()[at];
      if (!seen_.insert(candidate.architecture).second) continue;
      candidates.push_back(&candidate);
      architectures.push_back(candidate.architecture);
    }
    const auto timings = timer_->time_networks(*problem_.space, architectures, batch_);
    runner_.throw_if_cancelled();
    for (std::size_t at = 0; at < timings.size(); ++at) add(*candidates[at], timings[at]);
  }

  std::size_t kept() const { return verification_.results.size(); }
  /// Most measured times are at most so many times the predicted ones.
  double high_ratio() const { return quantile(ratios_, 0.8); }

  Verification finish(std::size_t count) {
    if (verification_.timed == 0) fail("no result could be timed: {}", last_error_);
    if (kept() == 0)
      fail(
          "no result meets the limit on {}: the fastest of {} timed took {:.4g} ms. If the run learned another "
          "hardware or runtime, `adapt` it to this one",
          data::latency_label, verification_.timed, fastest_ms_);
    const search::Goal& goal = problem_.goals.front();
    std::ranges::stable_sort(verification_.results, std::greater(), [&](const VerifiedResult& result) {
      return goal.sign() *
             (goal.quantity == latency_ ? result.latency_ms : result.candidate.estimates[goal.quantity].value);
    });
    verification_.results.resize(std::min(count, kept()));
    verification_.usual_ratio = quantile(ratios_, 0.5);
    return std::move(verification_);
  }

 private:
  void add(const search::Candidate& candidate, const measure::Timing& timing) {
    if (!timing.error.empty())
      return runner_.warn("{} is left out: {}", problem_.space->spell(candidate.architecture),
                          last_error_ = timing.error);
    ++verification_.timed;
    fastest_ms_ = std::min(fastest_ms_, timing.median_ms);
    if (latency_) ratios_.push_back(timing.median_ms / candidate.estimates[*latency_].value);
    const auto is_broken = [&](const search::Limit& limit) {
      return limit.quantity == latency_ && limit.excess({timing.median_ms}) > 0;
    };
    if (std::ranges::any_of(problem_.limits, is_broken)) {
      ++verification_.broke_the_limit;
    } else {
      verification_.results.push_back({candidate, timing.median_ms});
    }
  }

  const search::Problem& problem_;
  Runner runner_;
  std::optional<std::size_t> latency_;  ///< Its position among the problem's quantities.
  int batch_ = 1;
  std::unique_ptr<measure::Runtime> runtime_;
  std::unique_ptr<measure::Timer> timer_;
  std::set<space::Architecture> seen_;
  std::vector<double> ratios_;
  double fastest_ms_ = INFINITY;
  std::string last_error_;
  Verification verification_;
};

}  // namespace

Verification verify_search(const std::vector<model::Predictor>& predictors, search::SearchOptions options,
                           const search::SearchResult& first, const RuntimeChoice& choice, const Runner& runner) {
  const search::Problem& problem = first.archive.problem();
  problem.space->check_builds_graphs();
  Verifier verifier(problem, choice, options.seed, runner);
  verifier.time(first);

  const auto bound = std::ranges::find_if(options.bounds, [](const search::Bound& one) {
    return one.upper && data::column_key(one.label) == data::latency_label;
  });
  const double limit = bound == options.bounds.end() ? 0 : bound->value;
  const std::size_t wanted = first.best.size();
  SilentObserver silent(runner);  // The first search has given every warning.
  Runner quiet = runner;
  quiet.observer = &silent;
  for (int searches = 1;
       searches < most_searches && limit > 0 && verifier.kept() < wanted && !std::isnan(verifier.high_ratio());
       ++searches) {
    bound->value = std::min(0.98 * bound->value, limit / verifier.high_ratio());
    std::optional<search::SearchResult> again;
    try {
      again.emplace(run_search(predictors, options, quiet));
    } catch (const UserError&) {
      break;  // Nothing is predicted to be that fast.
    }
    verifier.time(*again);
  }
  return verifier.finish(options.count);
}

}  // namespace archcast::api
