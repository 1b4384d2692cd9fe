#pragma once

// What a trial is expected to be worth. Goals are maximised here.

#include <span>
#include <vector>
#include "core/pareto.hpp"

namespace archcast::search {

struct Normal {
  double mean = 0;
  double deviation = 0;  ///< Above zero.
};

/// The log of the mean of how far the value exceeds `best`, with 0 where it does not. The mean itself soon rounds to
/// zero, and could then no longer rank candidates (Ament et al., 2023).
double log_expected_improvement(const Normal& value, double best);

/// The log of the chance that the value lies below the bound.
double log_chance_below(const Normal& value, double bound);

/// The region that some points do not dominate, cut into boxes.
class HypervolumeGain {
 public:
  /// Volumes are measured from the `worst` corner.
  HypervolumeGain(std::vector<Gains> points, const Gains& worst);

  /// The log of the mean of the volume that a point with these independent values would add to what the front
  /// dominates: the expected hypervolume improvement. With one goal, that is the expected improvement.
  double log_expected_gain(std::span<const Normal> values) const;

 private:
  /// For each goal, the positions among its `edges_` at which the box starts and ends.
  using Box = std::vector<std::pair<std::size_t, std::size_t>>;

  /// Cuts the next goal into slabs between the points, which hold their gains from that goal on.
  void add_boxes(const std::vector<Gains>& points, const Box& so_far);

  std::vector<std::vector<double>> edges_;  ///< For each goal, in rising order from the worst to infinity.
  std::vector<Box> boxes_;
};

}  // namespace archcast::search
