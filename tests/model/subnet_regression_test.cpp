#include <Eigen/Dense>

#include "core/random.hpp"
#include "model/subnets/channels.hpp"
#include "model/subnets/regression.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

gp::Matrix normal_matrix(Eigen::Index rows, Eigen::Index columns, Rng& rng) {
  return gp::Matrix::NullaryExpr(rows, columns, [&] { return rng.normal(); });
}

/// The squared error that is left when y = x W' is regressed on these columns of x, by Eigen's QR.
double squared_error_left(const gp::Matrix& x, const gp::Matrix& weights, const Indices& columns) {
  const gp::Matrix kept = x(Eigen::placeholders::all, columns);
  const gp::Matrix y = x * weights.transpose();
  return (y - (kept * kept.colPivHouseholderQr().solve(y))).squaredNorm();
}

TEST(PrefixRegression, EqualsLeastSquaresForEveryPrefix) {
  Rng rng(1);
  const gp::Matrix x = normal_matrix(200, 40, rng) * normal_matrix(40, 40, rng);
  const gp::Matrix weights = normal_matrix(7, 40, rng);
  Indices order = first_indices(40);
  rng.shuffle(order);
  const model::PrefixRegression regression(x.transpose() * x, weights, order, 2);
  const gp::Matrix y = x * weights.transpose();
  for (const int kept : {1, 13, 39}) {
    const Indices columns(order.begin(), order.begin() + kept);
    const double expected = squared_error_left(x, weights, columns);
    EXPECT_NEAR(
        (y - (x(Eigen::placeholders::all, columns) * regression.weights(kept).transpose())).squaredNorm() / expected, 1,
        1e-6);
    EXPECT_NEAR(regression.unexplained(kept), expected / y.squaredNorm(), 1e-9);
  }
}

TEST(OrderUnits, TakesTheHeadThatLeavesLeastAtEachStep) {
  Rng rng(2);
  const gp::Matrix x = normal_matrix(200, 24, rng) * normal_matrix(24, 24, rng);
  const gp::Matrix weights = normal_matrix(5, 24, rng);
  graph::edit::Units units;
  for (int channel = 0; channel < 24; ++channel) units.push_back(channel / 4);
  const std::vector<int> order = model::order_units(x.transpose() * x, weights, units, 6, {});
  ASSERT_THAT(order, testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5));
  Indices taken;
  const auto with_head = [&](std::size_t head) {
    Indices columns = taken;
    for (std::size_t channel = 0; channel < 4; ++channel) columns.push_back((4 * head) + channel);
    return columns;
  };
  for (auto next = order.begin(); next != order.end(); taken = with_head(*next++)) {
    for (auto later = next + 1; later != order.end(); ++later)
      EXPECT_LT(squared_error_left(x, weights, with_head(*next)), squared_error_left(x, weights, with_head(*later)));
  }
}

TEST(Moments, AreExactFarFromZero) {
  Rng rng(3);
  const gp::Matrix x = normal_matrix(1300, 6, rng).array() + 1000;
  model::Moments moments(6);
  for (const auto& row : x.rowwise()) moments.add(row.transpose().cast<float>());
  const auto [means, covariance] = moments.finish();
  const gp::Matrix centred = x.rowwise() - x.colwise().mean();
  EXPECT_LT((means - x.colwise().mean().transpose()).norm(), 1e-3);
  EXPECT_LT((covariance - (centred.transpose() * centred / 1300)).norm(), 1e-3);
}

}  // namespace

}  // namespace archcast
