#pragma once

#include "api/shrinking/request.hpp"
#include "api/shrinking/subnet.hpp"

namespace archcast::api {

/// What `shrink` is to find. With limits on quality, it is the fastest subnet within all limits. With limits only on
/// costs, it is the one of the highest quality. With none, it is the front.
class ShrinkGoal {
 public:
  /// Throws a UserError for goals that cannot be meant.
  explicit ShrinkGoal(const ShrinkRequest& request);

  /// Throws a UserError if it names a label that the scored original lacks.
  void check_labels(const Subnet& original) const;
  bool is_front() const { return costs.empty() && qualities.empty(); }
  /// Less is better.
  double loss_of(const Subnet& subnet) const { return -data::sign_of(objective.direction) * subnet[objective.label]; }
  /// The sum of its relative excesses over these bounds. With `caution` 1, it takes the ends of the intervals.
  static double excess(const Subnet& subnet, const std::vector<search::Bound>& bounds, double caution = 0);
  double excess(const Subnet& subnet) const { return excess(subnet, costs) + excess(subnet, qualities); }
  /// Whether the first serves the goal better, if both are within the limits.
  bool prefers(const Subnet& first, const Subnet& second) const;
  /// Such as "speedup ≥ 3 and macs ≤ 300M".
  std::string describe() const;

  std::vector<search::Bound> costs;
  std::vector<search::Bound> qualities;
  search::Objective objective{measure::distortion_label, data::Direction::minimize};
};

}  // namespace archcast::api
