#pragma once

#include <optional>

#include "core/statistics.hpp"
#include "gp/matrix.hpp"

namespace archcast::gp {

/// A fitted ridge regression.
struct Ridge {
  Vector weights;
  double intercept = 0;
  double error = INFINITY;  ///< The mean squared leave-one-out error.
  Vector left_out;          ///< What the other rows predict for each row.

  double predict(Values input) const { return intercept + weights.dot(as_vector(input)); }
};

/// Standardised inputs in their principal axes, where a ridge regression costs one pass over the rows for each penalty.
class RidgeDesign {
 public:
  /// inputs [rows, columns]
  explicit RidgeDesign(Matrix inputs);
  /// From `rows` rows that follow each other.
  RidgeDesign(Values inputs, std::size_t rows);

  /// With the penalty that has the least leave-one-out error, unless one is given.
  Ridge fit(Values targets, std::optional<double> penalty = {}) const;

 private:
  Vector centre_, scale_;
  Matrix axes_;               ///< [columns, axes]
  Matrix projected_;          ///< [rows, axes]
  Eigen::ArrayXd variances_;  ///< The sum of squares along each axis.
};

}  // namespace archcast::gp
