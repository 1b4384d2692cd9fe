#include "search/acquisition.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>

namespace archcast::search {
namespace {

/// Below this score, chances come near the least double, and two terms of their asymptotic series are exact enough.
constexpr double far_tail = -30;

double log_density(double z) { return -((z * z) + std::log(2 * std::numbers::pi)) / 2; }
double share_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// log(exp(a) + sign exp(b)), where a is the greater.
double log_of_sum(double a, double b, double sign) {
  return a == -INFINITY ? a : a + std::log1p(sign * std::exp(b - a));
}

}  // namespace

double log_expected_improvement(const Normal& value, double best) {
  const double z = (value.mean - best) / value.deviation;
  return std::log(value.deviation) + (z > far_tail ? std::log(std::exp(log_density(z)) + (z * share_below(z)))
                                                   : log_density(z) + std::log((1 - (3 / (z * z))) / (z * z)));
}

double log_chance_below(const Normal& value, double bound) {
  const double z = (bound - value.mean) / value.deviation;
  return z > far_tail ? std::log(share_below(z)) : log_density(z) + std::log((1 - (1 / (z * z))) / -z);
}

HypervolumeGain::HypervolumeGain(std::vector<Gains> points, const Gains& worst) {
  std::erase_if(points, [&](const Gains& point) { return !std::ranges::equal(point, worst, std::greater()); });
  // The boxes grow as a power of the points, so with many goals an even sample of the front stands for it.
  constexpr double most_boxes = 2000;
  const auto most_points = static_cast<std::size_t>(std::pow(most_boxes, 1 / std::max(1.0, worst.size() - 1.0)));
  std::vector<Gains> front;
  for (const std::size_t at : thin_front(points, pareto_front(points), std::max(most_points, worst.size())))
    front.push_back(points[at]);
  for (std::size_t goal = 0; goal < worst.size(); ++goal) {
    std::set<double> edges{worst[goal], INFINITY};
    for (const Gains& point : front) edges.insert(point[goal]);
    edges_.emplace_back(edges.begin(), edges.end());
  }
  add_boxes(front, {});
}

void HypervolumeGain::add_boxes(const std::vector<Gains>& points, const Box& so_far) {
  const std::vector<double>& edges = edges_[so_far.size()];
  std::size_t end = edges.size() - 1;
  std::vector<Gains> above;  // The later gains of the points that reach across the slab.
  const auto add_slab = [&](std::size_t start) {
    Box box = so_far;
    box.emplace_back(start, std::exchange(end, start));
    if (box.back().first == box.back().second) return;
    box.size() < edges_.size() ? add_boxes(above, box) : boxes_.push_back(box);
  };
  for (const std::size_t at : pareto_front(points)) {
    add_slab(std::ranges::lower_bound(edges, points[at].front()) - edges.begin());
    // In the last goal, all below the best point is dominated.
    if (points[at].size() == 1) return;
    above.emplace_back(points[at].begin() + 1, points[at].end());
  }
  add_slab(0);
}

double HypervolumeGain::log_expected_gain(std::span<const Normal> values) const {
  // All these are logarithms.
  std::vector<std::vector<double>> beyond(edges_.size());
  for (std::size_t goal = 0; goal < edges_.size(); ++goal) {
    for (const double edge : edges_[goal])
      beyond[goal].push_back(std::isinf(edge) ? -INFINITY : log_expected_improvement(values[goal], edge));
  }
  double gain = -INFINITY;
  for (const Box& box : boxes_) {
    double volume = 0;
    for (std::size_t goal = 0; goal < box.size(); ++goal) {
      const double past_end = beyond[goal][box[goal].second];
      volume += log_of_sum(std::max(beyond[goal][box[goal].first], past_end), past_end, -1);
    }
    gain = log_of_sum(std::max(gain, volume), std::min(gain, volume), 1);
  }
  return gain;
}

}  // namespace archcast::search
