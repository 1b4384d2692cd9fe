#pragma once

#include <vector>
#include "core/statistics.hpp"

namespace archcast::core {

/// A point's value for each objective, with the sign that makes more better.
using Gains = std::vector<double>;

/// The positions of the points, by their first gain and then by their later ones, the greatest first.
Indices order_by_gains(const std::vector<Gains>& points);

/// Moves the Pareto front out of `ordered`, which is in that order. Of equal points it takes the first.
Indices take_front(const std::vector<Gains>& points, Indices& ordered);

/// The points that no other dominates, in that order.
Indices pareto_front(const std::vector<Gains>& points);

/// Drops the most crowded points of a front until `count` are left, by NSGA-II's distance (Deb et al., 2002). The
/// extremes go last.
Indices thin_front(const std::vector<Gains>& points, Indices front, std::size_t count);

}  // namespace archcast::core
