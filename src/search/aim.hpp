#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "data/context.hpp"
#include "data/label_spec.hpp"
#include "space/variable.hpp"

namespace archcast::search {

/// A limit on a label, or on a cost such as "macs".
struct Bound {
  std::string label;
  double value = 0;
  bool upper = true;
};

struct Objective {
  std::string label;  ///< A label, or a cost such as "macs".
  data::Direction direction = data::Direction::maximize;
};

/// What a search or an optimiser is to find.
struct Aim {
  std::vector<Objective> objectives;  ///< With several, their Pareto front is wanted, in the order of the first.
  std::vector<Bound> bounds;
  bool explore = false;  ///< Results may lie outside what the predictors have seen.
  data::Context context;
  /// The values to search, by numeric variable. Others keep to those that the predictors learned from.
  std::map<std::string, std::vector<double>> numbers;
  /// If there are any, the results are picked among these, and there is no other search.
  std::vector<space::Architecture> candidates;
  std::uint64_t seed = 0;
  int steps = 0;  ///< Those of a whole trial, if trials report as they go. Otherwise 0.
};

}  // namespace archcast::search
