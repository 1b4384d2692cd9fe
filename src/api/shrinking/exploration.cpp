#include "api/shrinking/exploration.hpp"

#include "api/shrinking/designs.hpp"
#include "api/shrinking/ranking.hpp"
#include "core/error.hpp"
#include "report/text_layout.hpp"

namespace archcast::api {
namespace {

using graph::edit::Plan;

constexpr std::size_t subnets_in_round = 8;

/// Beyond this distortion a subnet is of no use, so the front ends there. An output that ignores its input has 1 or
/// more.
constexpr double most_useful_distortion = 0.6;
/// Below this one, a subnet is as good as the original, so the front starts there.
constexpr double negligible_distortion = 0.003;

}  // namespace

std::string describe_subnet(const Subnet& subnet, const ShrinkGoal& goal) {
  Strings names{goal.objective.label};
  if (names.front() == measure::distortion_label && subnet.values.contains(measure::agreement_label))
    names = {subnet.values.contains(measure::pixel_agreement_label) ? measure::pixel_agreement_label
                                                                    : measure::agreement_label,
             measure::cosine_label};
  for (const auto* bounds : {&goal.qualities, &goal.costs}) {
    for (const search::Bound& bound : *bounds) {
      if (!position(names, bound.label) && bound.label != speedup_label) names.push_back(bound.label);
    }
  }
  Strings parts;
  for (const std::string& name : names) {
    if (subnet.values.contains(name))
      parts.push_back(fmt::format("{} {}", name, report::format_for_prose(subnet[name], 4)));
  }
  return fmt::format("{:.2f} times as fast{}, with {}", subnet[speedup_label], subnet.is_timed ? "" : " by prediction",
                     listing(parts, "and"));
}

Exploration::Exploration(const ShrinkRequest& request, const graph::edit::Structure& structure, const ShrinkGoal& goal,
                         const Bench& bench, CostModel& costs, const SubnetTable& table, Path log, Runner runner)
    : request_(request),
      structure_(structure),
      goal_(goal),
      bench_(bench),
      costs_(costs),
      table_(table),
      log_(std::move(log)),
      runner_(std::move(runner)),
      subnets_(table.read_log(log_)),
      progress_(runner_, "scoring subnets", request.budget) {
  if (!subnets_.empty() && subnets_.front().plan != Plan::whole(structure))
    fail("{}: its first row must be the original", log_.string());
}

bool Exploration::is_known(const Plan& plan) const {
  return std::ranges::any_of(subnets_, [&](const Subnet& subnet) { return subnet.plan == plan && !subnet.is_probe; });
}

void Exploration::run() {
  if (subnets_.empty()) add_original();
  goal_.check_labels(subnets_.front());
  add_probes();
  add_round(spanning_plans(structure_));
  // The first round spreads along the whole front. With a goal, the later ones gather there.
  const Phase later = goal_.is_front() ? Phase::along_front : Phase::near_goal;
  for (Phase phase = Phase::along_front; left() > 0; phase = later) {
    const std::size_t before = subnets_.size();
    add_round(propose(std::min(left(), subnets_in_round), phase));
    if (subnets_.size() == before && phase == later) break;
  }
}

void Exploration::add_original() {
  WrittenSubnet original = bench_.write(Plan::whole(structure_));
  bench_.score(original);
  bench_.add_own_labels(original);
  original.subnet.is_timed = bench_.can_time();
  original.subnet.values[speedup_label] = {1};
  original.subnet.values[data::latency_label] =
      bench_.can_time() ? bench_.time({}, Bench::Care::for_results, quiet_)
                        : costs_.estimate(original.subnet.plan).values.at(data::latency_label);
  subnets_.push_back(original.subnet);
}

void Exploration::add_probes() {
  constexpr double share_of_budget = 0.45;
  if (std::ranges::count(subnets_, false, &Subnet::is_probe) > 1) return;
  for (const Plan& plan : probe_plans(structure_, static_cast<std::size_t>(share_of_budget * request_.budget))) {
    if (std::ranges::count(subnets_, plan, &Subnet::plan) > 0) continue;
    WrittenSubnet probe = bench_.write(plan);
    probe.subnet.is_probe = true;
    bench_.score(probe);
    subnets_.push_back(probe.subnet);
    table_.write_log(log_, subnets_);
    progress_.update(subnets_.size() - 1);
  }
}

void Exploration::add_round(const std::vector<Plan>& plans) {
  std::vector<WrittenSubnet> round;
  for (const Plan& plan : plans) {
    if (is_known(plan) || std::ranges::any_of(round, [&](const WrittenSubnet& one) { return one.subnet.plan == plan; }))
      continue;
    WrittenSubnet& written = round.emplace_back(bench_.write(plan));
    bench_.score(written);
    bench_.add_own_labels(written);
    progress_.update(subnets_.size() + round.size() - 1);
  }
  // A board is slow to ask, so it times only the first of a round, which is the models' best guess.
  const std::size_t to_time =
      !bench_.can_time() ? 0 : std::min(round.size(), request_.device.empty() ? round.size() : 1);
  std::vector<WrittenSubnet*> timed;
  for (WrittenSubnet& written : std::span(round).first(to_time)) timed.push_back(&written);
  if (original_times_.empty()) original_times_ = {subnets_.front()[data::latency_label]};
  if (!timed.empty()) original_times_.push_back(bench_.time(timed, Bench::Care::for_search, quiet_).value);
  for (const WrittenSubnet& written : round) subnets_.push_back(written.subnet);
  anchor_latencies(quantile(original_times_, 0.5));
  if (!round.empty()) report_best();
}

void Exploration::anchor_latencies(double original_ms) {
  for (Subnet& subnet : subnets_) {
    if (subnet.is_timed) subnet.values[data::latency_label] = {original_ms / subnet[speedup_label]};
  }
  costs_.learn(subnets_);
  update_predictions();
  table_.write_log(log_, subnets_);
}

void Exploration::update_predictions() {
  const double of_original = subnets_.front()[data::latency_label];
  for (Subnet& subnet : std::span(subnets_).subspan(1)) {
    if (subnet.is_probe || subnet.is_timed) continue;
    const data::Estimate latency = subnet.values[data::latency_label] =
        costs_.estimate(subnet.plan).values.at(data::latency_label);
    subnet.values[speedup_label] = {of_original / latency.value, of_original / latency.high, of_original / latency.low};
  }
}

model::DistortionModel Exploration::distortion_model() const {
  std::vector<model::DistortionModel::Observation> observations;
  for (const Subnet& subnet : subnets_)
    observations.push_back({subnet.plan, subnet[measure::distortion_label], subnet.is_probe});
  return {structure_, observations, quiet_};
}

Proposer::Limits Exploration::cost_limits() const {
  Proposer::Limits limits;
  for (const search::Bound& bound : goal_.costs) {
    const bool is_speedup = bound.label == speedup_label;
    const double limit = is_speedup ? subnets_.front()[data::latency_label] / bound.value : bound.value;
    double& own = limits.try_emplace(is_speedup ? data::latency_label : bound.label, limit).first->second;
    own = std::min(own, limit);
  }
  return limits;
}

std::optional<std::pair<double, double>> Exploration::latency_targets(Phase phase, const Proposer& best_guess) const {
  if (phase == Phase::along_front) {
    const double slowest =
        std::min(best_guess.least_latency_within(negligible_distortion), 0.95 * subnets_.front()[data::latency_label]);
    return std::pair(slowest, std::min(best_guess.least_latency_within(most_useful_distortion), slowest));
  }
  // With a limit on quality, it tries to beat the fastest subnet that keeps to that.
  if (const Subnets contenders = contenders_of(subnets_, goal_); !goal_.qualities.empty() && !contenders.empty())
    return std::pair(0.96 * contenders.front()[data::latency_label], 0.75 * contenders.front()[data::latency_label]);
  const Proposer::Limits limits = cost_limits();
  if (!limits.contains(data::latency_label)) return std::nullopt;
  // Timings are noisy, so the winner needs a little room.
  return std::pair(0.98 * limits.at(data::latency_label), 0.92 * limits.at(data::latency_label));
}

std::vector<Plan> Exploration::propose(std::size_t count, Phase phase) {
  Rng rng(mix_seed(request_.seed, subnets_.size()));
  const model::DistortionModel distortion = distortion_model();
  const bool spreads = phase == Phase::along_front;
  // The latencies to aim at lie evenly between these two, in their logarithms.
  const auto span = latency_targets(phase, Proposer(structure_, costs_, distortion, 0, rng));
  Proposer::Limits limits = spreads ? Proposer::Limits() : cost_limits();
  std::vector<Plan> plans;
  const double offset = spreads ? rng.uniform() : 0;
  constexpr int attempts = 5;
  for (std::size_t at = 0; at < count; ++at) {
    const double place = (static_cast<double>(at) + offset) / static_cast<double>(count);
    if (span) limits[data::latency_label] = span->first * std::pow(span->second / span->first, place);
    // Near a goal, all but the first are Thompson samples. A subnet that is known is drawn again from a wider
    // posterior.
    for (int attempt = spreads || at == 0 ? 0 : 1; attempt < attempts; ++attempt) {
      runner_.throw_if_cancelled();
      const Plan plan = Proposer(structure_, costs_, distortion, 0.5 * attempt, rng).best_within(limits).plan;
      if (is_known(plan) || std::ranges::count(plans, plan) > 0) continue;
      plans.push_back(plan);
      break;
    }
  }
  return plans;
}

void Exploration::report_best() const {
  const Subnets best = goal_.is_front() ? front_of(subnets_, goal_) : contenders_of(subnets_, goal_);
  const std::string scored = count_of(subnets_.size() - 1, "subnet");
  if (best.empty()) return runner_.note("after {}, none meets the goal yet", scored);
  runner_.note("after {}, by the search's samples, {} is {}", scored,
               goal_.is_front() ? "the middle of the front" : "the best",
               describe_subnet(best[goal_.is_front() ? best.size() / 2 : 0], goal_));
}

}  // namespace archcast::api
