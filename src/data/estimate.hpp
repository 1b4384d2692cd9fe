#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "core/text.hpp"

namespace archcast::data {

/// A prediction and its 90% interval. NaN if there is none.
struct Estimate {
  double value = unmeasured;
  double low = value;
  double high = value;
  bool outside = false;   ///< The row lies outside what the model has seen, so its interval was widened.
  bool measured = false;  ///< It is of a layer that was itself measured.
  double layer_sum = 0;   ///< For a network that was predicted from its layers, their plain sum.

  /// One of its numbers, to 8 digits, or to as many more as tell a ten-thousandth of its interval.
  std::string spell(double Estimate::* member) const {
    const double needed = 5 + std::log10(std::abs(value) / (high - low));
    return format_number(this->*member, std::isfinite(needed) ? static_cast<int>(std::clamp(needed, 8.0, 17.0)) : 8);
  }
};

using Estimates = std::vector<Estimate>;

}  // namespace archcast::data
