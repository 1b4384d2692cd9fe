// Means over the vectors of several calls, with 90% intervals. The vectors of a call, such as a text's tokens, are not
// independent, so the calls are what is counted.

#pragma once

#include <vector>

#include "data/estimate.hpp"

namespace archcast::measure {

/// The values of one call.
struct Tally {
  double sum = 0;
  double count = 0;

  void add(double value) {
    sum += value;
    ++count;
  }
};

/// NaN if there are no values.
data::Estimate mean_within(const std::vector<Tally>& calls, double least, double most);
/// For values of 0 and 1. The interval is Wilson's, at the effective sample size (Korn and Graubard, 1998).
data::Estimate percentage(const std::vector<Tally>& calls);

}  // namespace archcast::measure
