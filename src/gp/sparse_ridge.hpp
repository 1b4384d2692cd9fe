// Bayesian linear regression z = S u + noise, where both u and the noise are standard normal, and S is sparse.
#pragma once

#include <Eigen/SparseCore>

#include "gp/matrix.hpp"

namespace archcast::gp {

using SparseRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

struct RidgeSolution {
  Vector mean;  ///< [columns]
  /// For each column, the share of its prior variance that the rows explain.
  Vector determined;
  Vector leverage;             ///< For each row, how far its own target moves its fitted value.
  double log_determinant = 0;  ///< Of I + S'S.
};

/// It factorises a matrix of the rows or one of the columns, whichever is quicker.
RidgeSolution solve_ridge(const SparseRows& design, const Vector& targets, int threads);

/// D [columns, at most `rank`], for which I - D D' is the posterior's covariance within the directions that the rows
/// determine best, and the prior's in all others.
FloatMatrix explained_directions(const SparseRows& design, Eigen::Index rank, int threads);

}  // namespace archcast::gp
