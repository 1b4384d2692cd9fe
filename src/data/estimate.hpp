#pragma once

#include <vector>

#include <limits>
#include "core/statistics.hpp"

namespace archcast::data {

/// A prediction and its 90% interval. NaN if there is none.
struct Estimate {
  double value = unmeasured;
  double low = value;
  double high = value;
  bool outside = false;   ///< The row lies outside what the model has seen, so its interval was widened.
  bool measured = false;  ///< It is of a layer that was itself measured.
  double layer_sum = 0;   ///< For a network that was predicted from its layers, their plain sum.
};

/// For an amount that is only a guess, which could be off by any factor.
inline Estimate without_interval(const Estimate& guess) {
  return {guess.value, 0, std::numeric_limits<double>::infinity(), true};
}

using Estimates = std::vector<Estimate>;

}  // namespace archcast::data
