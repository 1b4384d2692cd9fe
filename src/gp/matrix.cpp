#include "gp/matrix.hpp"

#include <Eigen/Cholesky>

#include "core/parallel.hpp"

namespace archcast::gp {
namespace {

template <typename Result, typename Operand>
Result multiply_matrices(const Operand& left, const Operand& right, int threads, Triangles triangles) {
  using Scalar = Result::Scalar;
  Result result = Result::Zero(left.rows(), right.cols());
  const ProductTerms<Scalar> terms{{left.data(), left.outerStride()},
                                   {right.data(), right.outerStride()},
                                   {result.data(), result.rows()},
                                   left.cols(),
                                   right.cols(),
                                   triangles};

  constexpr std::int64_t strip = 48;     // A whole number of tiles for every instruction set.
  constexpr double worth_threads = 1e7;  // Multiplications. Starting a thread takes as long as a million.
  if (threads == 1 || 1.0 * left.size() * right.cols() < worth_threads) {
    multiply_rows(terms, 0, left.rows());
  } else {
    parallel_for((left.rows() + strip - 1) / strip, threads, [&](std::int64_t index) {
      multiply_rows(terms, index * strip, std::min((index + 1) * strip, left.rows()));
    });
  }
  return result;
}

Matrix mirrored(Matrix lower) {
  lower.triangularView<Eigen::StrictlyUpper>() = lower.transpose();
  return lower;
}

struct NotPositiveDefinite : std::runtime_error {
  NotPositiveDefinite() : std::runtime_error("a covariance matrix is not positive definite") {}
};

Eigen::LLT<Matrix> cholesky(const Matrix& positive_definite) {
  Eigen::LLT<Matrix> result(positive_definite);
  if (result.info() != Eigen::Success) throw NotPositiveDefinite();
  return result;
}

/// Rounding can cost a covariance matrix its definiteness. So a factorisation that fails is tried again with a little
/// more on the diagonal: first 10⁻¹² of its largest entry, and at most 10⁻⁴.
template <typename Factorise>
Matrix with_jitter(const Eigen::Ref<const Matrix>& covariance, const Factorise& factorise) {
  Matrix raised;
  for (int power = -12;; power += 2) {
    try {
      return raised.size() == 0 ? factorise(covariance) : factorise(raised);
    } catch (const NotPositiveDefinite&) {
      if (power > -4) throw;
    }
    raised = covariance;
    raised.diagonal().array() += std::pow(10, power) * covariance.diagonal().maxCoeff();
  }
}

Matrix inverse_cholesky_by_halves(const Eigen::Ref<const Matrix>& positive_definite, int threads) {
  const Eigen::Index size = positive_definite.rows();
  constexpr Eigen::Index small = 24;
  if (size <= small) return cholesky(positive_definite).matrixU().solve(Matrix::Identity(size, size));

  // Nearly all the work is then in products. `corner` is the lower left block of the Cholesky factor.
  const Eigen::Index top = size / 2;
  const Eigen::Index bottom = size - top;
  const Matrix first = inverse_cholesky_by_halves(positive_definite.topLeftCorner(top, top), threads);
  const Matrix corner =
      product(positive_definite.bottomLeftCorner(bottom, top), first, threads, {.right_is_upper = true});
  const Matrix second = inverse_cholesky_by_halves(
      Matrix(positive_definite.bottomRightCorner(bottom, bottom) - gram(corner, threads)), threads);
  const Matrix coupling = product(Matrix(corner.transpose()), second, threads, {.right_is_upper = true});

  Matrix root = Matrix::Zero(size, size);
  root.topLeftCorner(top, top) = first;
  root.topRightCorner(top, bottom) = -product(first, coupling, threads, {.left_is_upper = true});
  root.bottomRightCorner(bottom, bottom) = second;
  return root;
}

}  // namespace

Matrix product(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right, int threads,
               Triangles triangles) {
  return multiply_matrices<Matrix>(left, right, threads, triangles);
}

FloatMatrix float_product(const FloatMatrix& left, const FloatMatrix& right, int threads, Triangles triangles) {
  return multiply_matrices<FloatMatrix>(left, right, threads, triangles);
}

Matrix gram(const Matrix& x, int threads, bool upper) {
  return mirrored(product(x, Matrix(x.transpose()), threads, {.left_is_upper = upper, .lower_half_only = true}));
}

Matrix column_products(const Matrix& x, int threads) {
  return mirrored(product(Matrix(x.transpose()), x, threads, {.lower_half_only = true}));
}

Matrix inverse_cholesky_upper(const Eigen::Ref<const Matrix>& positive_definite, int threads) {
  return with_jitter(positive_definite, [&](const Eigen::Ref<const Matrix>& matrix) {
    return inverse_cholesky_by_halves(matrix, threads);
  });
}

Matrix upper_root(const Matrix& positive_definite) {
  // Reversing the order of rows and columns turns the usual lower factor into an upper one.
  return with_jitter(positive_definite, [](const Eigen::Ref<const Matrix>& matrix) -> Matrix {
    return Matrix(cholesky(matrix.reverse()).matrixL()).reverse();
  });
}

Matrix matern(const Matrix& a, const Matrix& b, int threads) {
  Matrix kernel = product(a, b, threads);
  const Vector norms = a.rowwise().squaredNorm();
  for (Eigen::Index column = 0; column < b.cols(); ++column)
    products_to_matern(kernel.col(column).data(), norms.data(), b.col(column).squaredNorm(), a.rows(), nullptr);
  return kernel;
}

Matrix matern_among(const Matrix& a, Matrix& decays, int threads) {
  Matrix kernel = gram(a, threads);
  const Vector norms = kernel.diagonal();
  decays.resize(a.rows(), a.rows());
  for (Eigen::Index column = 0; column < a.rows(); ++column)
    products_to_matern(kernel.col(column).data(), norms.data(), norms[column], a.rows(), decays.col(column).data());
  return kernel;
}

}  // namespace archcast::gp
