#include <hwy/targets.h>

#include <Eigen/LU>
#include <numbers>

#include "support/support.hpp"

namespace archcast {
namespace {

gp::Matrix random_matrix(Eigen::Index rows, Eigen::Index columns, Rng& rng) {
  return gp::Matrix::NullaryExpr(rows, columns, [&] { return rng.normal(); });
}

TEST(Product, EqualsEigensOnEachInstructionSet) {
  for (const std::int64_t target : {HWY_AVX3, HWY_AVX2, HWY_STATIC_TARGET}) {
    if ((hwy::SupportedTargets() & target) == 0) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::GetChosenTarget().Update(target);
    Rng rng(0);
    for (const auto [rows, inner] : {std::array{1, 1}, {7, 13}, {50, 3}, {26, 270}}) {
      const gp::Matrix left = random_matrix(rows, inner, rng);
      const gp::Matrix right = random_matrix(inner, inner, rng);
      const gp::Matrix upper = right.triangularView<Eigen::Upper>();
      EXPECT_TRUE(gp::product(left, right).isApprox(left * right));
      EXPECT_TRUE(
          gp::float_product(left.cast<float>(), right.cast<float>()).cast<double>().isApprox(left * right, 1e-5));
      EXPECT_TRUE(gp::product(left, upper, 1, {.right_is_upper = true}).isApprox(left * upper));
      EXPECT_TRUE(gp::product(upper, gp::Matrix(left.transpose()), 1, {.left_is_upper = true})
                      .isApprox(upper * left.transpose()));
      EXPECT_TRUE(gp::gram(left).isApprox(left * left.transpose()));
    }
  }
  hwy::GetChosenTarget().DeInit();
}

TEST(Product, IsTheSameOnAnyNumberOfThreads) {
  Rng rng(0);
  const gp::Matrix x = random_matrix(301, 301, rng).triangularView<Eigen::Upper>();
  EXPECT_TRUE(gp::gram(x, 1, true) == gp::gram(x, 3, true));
}

TEST(Roots, GiveTheMatrixAndItsInverse) {
  Rng rng(0);
  const gp::Matrix covariance = gp::gram(random_matrix(101, 150, rng));
  const gp::Matrix inverse = gp::inverse_cholesky_upper(covariance);
  EXPECT_TRUE(inverse.isUpperTriangular(0) && gp::gram(inverse).isApprox(covariance.inverse(), 1e-9));
  const gp::Matrix root = gp::upper_root(covariance);
  EXPECT_TRUE(root.isUpperTriangular(0) && gp::gram(root).isApprox(covariance));
}

TEST(Matern, FollowsItsFormula) {
  Rng rng(0);
  const gp::Matrix a = random_matrix(11, 3, rng);
  const gp::Matrix b = random_matrix(3, 5, rng);
  const gp::Matrix expected = gp::Matrix::NullaryExpr(11, 5, [&](Eigen::Index row, Eigen::Index column) {
    const double distance = std::numbers::sqrt3 * (a.row(row).transpose() - b.col(column)).norm();
    return (1 + distance) * std::exp(-distance);
  });
  EXPECT_TRUE(gp::matern(a, b).isApprox(expected));
}

}  // namespace

}  // namespace archcast
