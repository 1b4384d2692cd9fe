#pragma once

// What a trial is expected to be worth. Goals are maximised here.

#include <array>
#include <vector>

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

using GoalPair = std::array<double, 2>;

/// The points that no other beats on both goals.
class Front {
 public:
  /// Areas are measured from the `worst` corner.
  Front(std::vector<GoalPair> points, const GoalPair& worst);

  /// The log of the mean of the area that a point with these two independent values would add to what the front
  /// dominates.
  double log_expected_gain(const Normal& first, const Normal& second) const;

 private:
  std::vector<GoalPair> points_;  ///< The first goal falls along them, and the second rises.
  GoalPair worst_;
};

}  // namespace archcast::search
