#include "gp/sparse_ridge.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "core/random.hpp"

namespace archcast::gp {
namespace {

/// By way of I + S S'.
RidgeSolution solve_by_rows(const SparseRows& design, const Vector& targets, int threads) {
  const Matrix dense = design;
  Matrix kernel = gram(dense, threads);
  kernel.diagonal().array() += 1;
  const Matrix root = inverse_cholesky_upper(kernel, threads);
  const Matrix whitened = product(root.transpose(), dense, threads);
  return {whitened.transpose() * (root.transpose() * targets), whitened.colwise().squaredNorm(),
          1 - root.rowwise().squaredNorm().array(), -2 * root.diagonal().array().log().sum()};
}

/// By way of I + S'S.
RidgeSolution solve_by_columns(const SparseRows& design, const Vector& targets, int threads) {
  const auto for_each_pair = [&](Eigen::Index row, const auto& use) {
    for (SparseRows::InnerIterator first(design, row); first; ++first) {
      for (SparseRows::InnerIterator second(design, row); second; ++second)
        use(second.col(), first.col(), first.value() * second.value());
    }
  };
  Matrix precision = Matrix::Identity(design.cols(), design.cols());
  for (Eigen::Index row = 0; row < design.rows(); ++row)
    for_each_pair(row, [&](Eigen::Index i, Eigen::Index j, double value) { precision(i, j) += value; });
  const Matrix root = inverse_cholesky_upper(precision, threads);
  const Matrix covariance = gram(root, threads, true);
  RidgeSolution solution{root * (root.transpose() * (design.transpose() * targets)), 1 - covariance.diagonal().array(),
                         Vector::Zero(design.rows()), -2 * root.diagonal().array().log().sum()};
  for (Eigen::Index row = 0; row < design.rows(); ++row)
    for_each_pair(
        row, [&](Eigen::Index i, Eigen::Index j, double value) { solution.leverage[row] += value * covariance(i, j); });
  return solution;
}

}  // namespace

RidgeSolution solve_ridge(const SparseRows& design, const Vector& targets, int threads) {
  return 2 * design.rows() < design.cols() ? solve_by_rows(design, targets, threads)
                                           : solve_by_columns(design, targets, threads);
}

FloatMatrix explained_directions(const SparseRows& design, Eigen::Index rank, int threads) {
  // A few rounds of subspace iteration find the leading eigenvectors of S'S.
  rank = std::min({rank, design.rows(), design.cols()});
  Rng rng(0);
  Matrix basis = Matrix::NullaryExpr(design.cols(), rank, [&] { return rng.normal(); });
  for (int round = 0; round < 3; ++round) {
    const Matrix image = design.transpose() * Matrix(design * basis);
    basis = Eigen::HouseholderQR<Matrix>(image).householderQ() * Matrix::Identity(design.cols(), rank);
  }
  const Eigen::SelfAdjointEigenSolver<Matrix> within(column_products(design * basis, threads));
  const Eigen::ArrayXd precisions = within.eigenvalues().array().max(0);
  return product(basis, within.eigenvectors() * (precisions / (1 + precisions)).sqrt().matrix().asDiagonal(), threads)
      .cast<float>();
}

}  // namespace archcast::gp
