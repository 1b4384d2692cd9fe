#include "api/shrinking/ranking.hpp"

#include "core/pareto.hpp"

namespace archcast::api {
namespace {

/// With each label that has an interval moved to a local mean over the logarithm of the distortion.
Subnet smoothed(Subnet subnet, const Subnets& all) {
  constexpr double bandwidth = 0.2;
  for (auto& [name, estimate] : subnet.values) {
    if (!position({measure::agreement_label, measure::pixel_agreement_label, data::accuracy_label}, name) ||
        estimate.low == estimate.high)
      continue;
    double sum = 0;
    double weights = 0;
    for (const Subnet& other : all) {
      const double distance =
          std::log((other[measure::distortion_label] + 1e-12) / (subnet[measure::distortion_label] + 1e-12)) /
          bandwidth;
      if (other.is_probe || std::isnan(other[name])) continue;
      sum += std::exp(-distance * distance / 2) * other[name];
      weights += std::exp(-distance * distance / 2);
    }
    const double shift = std::min((sum / weights) - estimate.value, 0.0);
    estimate = {estimate.value + shift, estimate.low + shift, estimate.high + shift};
  }
  return subnet;
}

}  // namespace

Subnets front_of(const Subnets& subnets, const ShrinkGoal& goal) {
  Subnets whole;
  std::vector<Gains> gains;
  for (const Subnet& subnet : subnets) {
    if (subnet.is_probe || subnet.is_broken() || std::isnan(goal.loss_of(subnet))) continue;
    whole.push_back(subnet);
    gains.push_back({subnet[speedup_label], -goal.loss_of(subnet)});
  }
  Subnets front;
  for (const std::size_t at : pareto_front(gains)) front.push_back(whole[at]);
  return front;
}

Subnets contenders_of(const Subnets& subnets, const ShrinkGoal& goal) {
  constexpr double room = 0.5;  // Of the way to the end of a 90% interval.
  Subnets sure;
  Subnets narrow;
  for (const Subnet& subnet : subnets) {
    if (subnet.is_probe || std::isnan(goal.loss_of(subnet)) || goal.excess(subnet) > 0) continue;
    const Subnet expected = smoothed(subnet, subnets);
    // A subnet that keeps every answer has done all that the samples can show.
    const bool has_room =
        ShrinkGoal::excess(expected, goal.qualities, room) == 0 || expected[measure::agreement_label] == 100;
    if (ShrinkGoal::excess(expected, goal.qualities) == 0) (has_room ? sure : narrow).push_back(subnet);
  }
  for (Subnets* some : {&sure, &narrow})
    std::ranges::stable_sort(*some, [&](const Subnet& one, const Subnet& other) { return goal.prefers(one, other); });
  sure.insert(sure.end(), narrow.begin(), narrow.end());
  return sure;
}

std::optional<std::size_t> first_certain(const Subnets& in_search, const Subnets& anew, const ShrinkGoal& goal) {
  constexpr double price_of_certainty = 1.25;
  double most_distortion = INFINITY;
  for (std::size_t at = 0; at < anew.size(); ++at) {
    if (goal.excess(anew[at]) > 0) continue;
    const double distortion = in_search[at][measure::distortion_label];
    most_distortion = std::min(most_distortion, price_of_certainty * distortion);
    if (distortion <= most_distortion && ShrinkGoal::excess(anew[at], goal.costs, anew[at].is_timed ? 1 : 0) == 0)
      return at;
  }
  return std::nullopt;
}

}  // namespace archcast::api
