#include "search/proposing.hpp"

#include "space/built_graphs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

namespace archcast::search {
namespace {

/// A prediction is taken as it is. This deviation only lets the candidates that are predicted to be worse be ranked.
constexpr double least_deviation = 0.02;

/// The row's forecast times the sign, with the variance `noise` added.
Normal normal_at(const Forecast& forecast, std::size_t row, double sign, double noise) {
  if (forecast.believed.empty()) return {sign * forecast.mean[row], least_deviation};
  return {sign * forecast.mean[row], std::sqrt(std::pow(forecast.believed[row].deviation, 2) + noise)};
}

/// It stays finite, so that candidates which all seem sure to fail are still ranked.
double log_chance_against(double chance) { return std::log(std::max(1 - chance, 1e-12)); }

/// The candidates that have been judged so far, the best first.
class Shortlist {
 public:
  Shortlist(const Pool& pool, const Acquisition& acquisition) : pool_(pool), acquisition_(acquisition) {}

  bool is_new(const space::Architecture& candidate) const {
    return !seen_.contains(candidate) && pool_.may_ask(candidate);
  }

  void add(const Architectures& candidates) {
    Architectures fresh;
    for (const space::Architecture& candidate : candidates) {
      if (pool_.may_ask(candidate) && seen_.insert(candidate).second) fresh.push_back(candidate);
    }
    const std::vector<AcquisitionValue> scores = acquisition_(fresh);
    for (std::size_t at = 0; at < fresh.size(); ++at) best.push_back({std::move(fresh[at]), scores[at]});
    std::ranges::stable_sort(best, std::greater(), &Proposal::value);
    constexpr std::size_t kept = 100;
    best.resize(std::min(best.size(), kept));
  }

  std::vector<Proposal> best;

 private:
  const Pool& pool_;
  const Acquisition& acquisition_;
  std::set<space::Architecture> seen_;
};

/// Tells when evolution has stopped raising the best candidate's worth.
class Patience {
 public:
  /// Takes that worth before each generation.
  bool has_run_out(const AcquisitionValue& best, bool is_random_start) {
    constexpr int most_generations = 60;
    constexpr int most_idle = 2;
    idle_ = generations_ == 0 || best > to_beat_ ? 0 : idle_ + 1;
    // A rise of under 2% in the expected improvement does not count.
    to_beat_ = {best.negative_violation, best.inside, best.log_gain + 0.02};
    return generations_++ == most_generations ||
           (best.negative_violation == 0 && (idle_ >= most_idle || (is_random_start && best.inside)));
  }

 private:
  AcquisitionValue to_beat_;
  int generations_ = 0;
  int idle_ = 0;
};

/// A long list is judged in random parts, and the runners-up of earlier parts are among the starts.
void add_listed(Shortlist& shortlist, const Architectures& listed, Rng& rng) {
  constexpr std::size_t part_size = 4000;
  Indices order(listed.size());
  std::iota(order.begin(), order.end(), 0);
  rng.shuffle(order);
  for (std::size_t first = 0; first < order.size(); first += part_size) {
    Architectures part;
    for (const std::size_t at : std::span(order).subspan(first, std::min(part_size, order.size() - first)))
      part.push_back(listed[at]);
    shortlist.add(part);
    if (!shortlist.best.empty() && shortlist.best.front().value.negative_violation == 0) return;
  }
}

}  // namespace

std::vector<AcquisitionValue> Acquisition::operator()(const Architectures& candidates) const {
  std::vector<AcquisitionValue> scores(candidates.size());

  std::vector<Forecast> forecasts;
  for (SurrogateModel& quantity : quantities) {
    const bool is_needed = !quantity.is_measured() || (!is_random_start() && quantity.can_forecast());
    const Forecast& forecast = forecasts.emplace_back(is_needed ? quantity.forecast(candidates) : Forecast());
    for (std::size_t row = 0; row < forecast.outside.size() && !explore; ++row)
      scores[row].inside = scores[row].inside && !forecast.outside[row];
  }

  for (const Limit& limit : problem.limits) {
    const SurrogateModel& quantity = quantities[limit.quantity];
    if (quantity.is_measured() && (is_random_start() || !quantity.has_learned())) continue;
    const double sign = limit.upper ? 1 : -1;
    const double bound = sign * quantity.to_own_scale(limit.bound);
    for (std::size_t row = 0; row < candidates.size(); ++row) {
      const Normal value = normal_at(forecasts[limit.quantity], row, sign, quantity.noise());
      if (quantity.is_measured()) {
        scores[row].log_gain += log_chance_below(value, bound);
        const gp::Distribution& believed = forecasts[limit.quantity].believed[row];
        if (believed.collapse.upward == limit.upper && limit.excess({.value = believed.collapse.edge}) > 0)
          scores[row].log_gain += log_chance_against(believed.collapse_chance);
      } else {
        scores[row].negative_violation -= std::max(0.0, value.mean - bound);
      }
    }
  }
  if (failure_chances && !candidates.empty()) {
    const gp::Vector chances = failure_chances(candidates);
    for (std::size_t row = 0; row < candidates.size(); ++row) {
      if (avoids_failures && chances[row] > 0.5) scores[row].inside = false;
      const double log_success = log_chance_against(chances[row]);
      // A random start stays random among the candidates that are likely to succeed.
      scores[row].log_gain += is_random_start() ? std::min(log_success, std::log(0.5)) : log_success;
    }
  }
  if (!reference_point) return scores;

  const HypervolumeGain front(reached, *reference_point);

  for (std::size_t row = 0; row < candidates.size(); ++row) {
    std::vector<Normal> values;
    for (const Goal& goal : problem.goals) {
      // Without noise, what the features cannot explain is a real part of the label.
      const double noise = quantities[goal.quantity].noise();
      const Normal& value =
          values.emplace_back(normal_at(forecasts[goal.quantity], row, goal.sign(), noisy ? 0 : noise));

      // Augmented expected improvement: a candidate counts less if its remaining variance is small beside the noise.
      if (noisy) scores[row].log_gain += log_chance_against(std::sqrt(noise / (noise + std::pow(value.deviation, 2))));
      if (const gp::Distributions& believed = forecasts[goal.quantity].believed; !believed.empty())
        scores[row].log_gain += log_chance_against(believed[row].collapse_chance);
    }
    scores[row].log_gain += front.log_expected_gain(values);
  }
  if (seconds && !candidates.empty()) {
    const data::Estimates times = seconds(candidates);
    for (std::size_t row = 0; row < candidates.size(); ++row) scores[row].log_gain -= std::log(times[row].value);
  }
  return scores;
}

std::vector<Proposal> propose(const Pool& pool, const Acquisition& acquisition, Rng& rng) {
  Shortlist shortlist(pool, acquisition);
  shortlist.add(pool.starts);
  if (!pool.listed.empty()) {
    add_listed(shortlist, pool.listed, rng);
    return shortlist.best;
  }

  const Problem& problem = acquisition.problem;
  const auto is_new = [&](const space::Architecture& one) { return shortlist.is_new(one); };
  constexpr std::size_t random_candidates = 400;
  shortlist.add(gather_valid(problem, random_candidates, rng, [&] { return draw(problem, rng); }, is_new));

  if (!acquisition.is_random_start()) shortlist.add(midpoints(problem, pool.parents, rng));

  // The best trials breed first, and then the best candidates.
  Architectures trials = acquisition.is_random_start() ? Architectures() : pool.parents;
  Patience patience;
  const auto select = [&] {
    constexpr std::size_t parent_count = 12;
    if (!trials.empty()) return std::exchange(trials, {});
    Architectures parents;
    if (shortlist.best.empty() || patience.has_run_out(shortlist.best.front().value, acquisition.is_random_start()))
      return parents;
    for (const Proposal& proposal : shortlist.best | std::views::take(parent_count))
      parents.push_back(proposal.architecture);
    return parents;
  };
  constexpr std::size_t generation_size = 150;
  evolve(
      problem, {select, is_new, [&](const Architectures& children) { shortlist.add(children); }},
      [] { return generation_size; }, false, rng);
  return shortlist.best;
}

std::vector<Proposal> propose_checked(const Pool& pool, const Acquisition& acquisition, Rng& rng,
                                      const Runner& runner) {
  if (std::ranges::none_of(acquisition.quantities, &SurrogateModel::reads_built_graphs))
    return propose(pool, acquisition, rng);
  constexpr int most_graphs = 30;
  const space::Space& space = *acquisition.problem.space;
  const space::BuiltGraphs& built = *space.built_graphs();
  Pool buildable = pool;
  for (int tried = 0;; ++tried) {
    // In the end, only points that are known for sure are left to choose from.
    buildable.may_ask = [&](const space::Architecture& one) {
      return pool.may_ask(one) && (tried < most_graphs ? !built.has_failed(one) : built.find(one) != nullptr);
    };
    if (tried == most_graphs) buildable.starts = built.points();
    std::vector<Proposal> proposals = propose(buildable, acquisition, rng);
    if (proposals.empty() || built.find(proposals.front().architecture)) return proposals;
    const Architectures first{proposals.front().architecture};
    if (!space.prepare_graphs(first, runner).front()) continue;
    proposals.front().value = acquisition(first).front();
    if (proposals.front().value.negative_violation == 0) return proposals;
  }
}

}  // namespace archcast::search
