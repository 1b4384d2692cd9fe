#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "data/context.hpp"
#include "space/variable.hpp"

namespace archcast::search {

/// A limit on a label, on "macs" or on "params".
struct Bound {
  std::string label;
  double value = 0;
  bool upper = true;
};

/// What a search or an optimiser is to find.
struct Aim {
  std::string goal;  ///< A label, "macs" or "params".
  bool maximise = true;
  std::string pareto;  ///< A second one, if the front between the two is wanted.
  std::vector<Bound> bounds;
  bool explore = false;  ///< Results may lie outside what the predictors have seen.
  data::Context context;
  /// The values to search, by numeric variable. Others keep to those that the predictors learned from.
  std::map<std::string, std::vector<double>> numbers;
  /// If there are any, the results are picked among these, and there is no other search.
  std::vector<space::Architecture> candidates;
  std::uint64_t seed = 0;
};

}  // namespace archcast::search
