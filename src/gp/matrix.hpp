#pragma once

#include <Eigen/Core>

#include <vector>

#include "core/statistics.hpp"
#include "gp/simd.hpp"

namespace archcast::gp {

using Matrix = Eigen::MatrixXd;
using FloatMatrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXd;
/// [rows, columns], with each row's features side by side in memory.
using FeatureMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline Vector as_vector(Values values) { return Eigen::Map<const Vector>(values.data(), std::ssize(values)); }
inline std::vector<double> as_values(const Vector& vector) { return {vector.begin(), vector.end()}; }

/// The mean square around the mean.
inline double variance_of(const Vector& values) { return (values.array() - values.mean()).square().mean(); }

// None of these results depends on the number of threads.

Matrix product(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right, int threads = 1,
               Triangles triangles = {});
FloatMatrix float_product(const FloatMatrix& left, const FloatMatrix& right, int threads = 1, Triangles triangles = {});

/// x x', the dot products of the rows. `upper` says that x is upper triangular.
Matrix gram(const Matrix& x, int threads = 1, bool upper = false);
/// x' x, the dot products of the columns.
Matrix column_products(const Matrix& x, int threads = 1);

/// The upper triangular U for which U U' is the inverse of a positive definite matrix. It is the transposed inverse of
/// the Cholesky factor.
Matrix inverse_cholesky_upper(const Eigen::Ref<const Matrix>& positive_definite, int threads = 1);
/// The upper triangular U for which U U' is the matrix itself.
Matrix upper_root(const Matrix& positive_definite);

/// The Matérn 3/2 kernel between the rows of `a` and the columns of `b`, which are already divided by their length
/// scales.
Matrix matern(const Matrix& a, const Matrix& b, int threads = 1);
/// The same among the rows of `a`. `decays` gets exp(-distance), from which the kernel's gradient follows.
Matrix matern_among(const Matrix& a, Matrix& decays, int threads = 1);

}  // namespace archcast::gp
