#include "core/pareto.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

namespace archcast::core {
namespace {

std::vector<double> crowding_distances(const std::vector<Gains>& points, const Indices& front) {
  std::vector<double> distances(front.size());
  for (std::size_t objective = 0; objective < points[front.front()].size(); ++objective) {
    const auto gain = [&](std::size_t at) { return points[front[at]][objective]; };
    Indices order = first_indices(front.size());
    std::ranges::sort(order, {}, gain);
    const double span = gain(order.back()) - gain(order.front());
    if (span == 0) continue;
    distances[order.front()] = distances[order.back()] = INFINITY;
    for (std::size_t at = 1; at + 1 < order.size(); ++at)
      distances[order[at]] += (gain(order[at + 1]) - gain(order[at - 1])) / span;
  }
  return distances;
}

}  // namespace

Indices order_by_gains(const std::vector<Gains>& points) {
  Indices order = first_indices(points.size());
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) { return points[a] > points[b]; });
  return order;
}

Indices take_front(const std::vector<Gains>& points, Indices& ordered) {
  Indices front;
  std::erase_if(ordered, [&](std::size_t point) {
    const auto dominates = [&](std::size_t other) {
      return std::ranges::equal(points[other], points[point], std::greater_equal());
    };
    // Only an earlier point can dominate it, and the latest is the likeliest to.
    if (std::ranges::any_of(std::views::reverse(front), dominates)) return false;
    front.push_back(point);
    return true;
  });
  return front;
}

Indices pareto_front(const std::vector<Gains>& points) {
  Indices ordered = order_by_gains(points);
  return take_front(points, ordered);
}

Indices thin_front(const std::vector<Gains>& points, Indices front, std::size_t count) {
  while (front.size() > count) {
    const std::vector<double> distances = crowding_distances(points, front);
    const auto tightest = std::ranges::min_element(distances);
    front.erase(std::isinf(*tightest) ? front.end() - 1 : front.begin() + (tightest - distances.begin()));
  }
  return front;
}

}  // namespace archcast::core
