#pragma once

#include <optional>
#include <vector>

#include "stats/metrics.hpp"

namespace archcast {

/// Ridge regression on standardised columns, with the penalty that has the least leave-one-out error.
class Ridge {
 public:
  /// `inputs` is [targets.size(), columns], row by row.
  Ridge(Values inputs, Values targets, std::optional<double> fixed_penalty = {});

  double predict(Values input) const;
  /// The mean squared leave-one-out error.
  double error() const { return error_; }

 private:
  std::vector<double> weights_;
  double intercept_ = 0;
  double error_ = 0;
};

}  // namespace archcast
