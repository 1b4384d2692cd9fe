// Which of the scored subnets serve a goal. Probes never do.

#pragma once

#include "api/shrinking/goal.hpp"

namespace archcast::api {

/// Those that no other beats in both speed-up and the goal's label, the fastest first.
Subnets front_of(const Subnets& subnets, const ShrinkGoal& goal);

/// Those within the limits, the best first. The best of many noisy scores is too good, so a subnet must also meet the
/// limits on quality by the mean of the subnets of like distortion. Those that do so with room to spare come first.
Subnets contenders_of(const Subnets& subnets, const ShrinkGoal& goal);

/// The first contender whose new timing meets the limits with its whole interval, unless that certainty costs much
/// quality beside one that barely meets them. The lists have their figures from the search, and those measured `anew`.
std::optional<std::size_t> first_certain(const Subnets& in_search, const Subnets& anew, const ShrinkGoal& goal);

}  // namespace archcast::api
