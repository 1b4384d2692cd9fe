#include <Eigen/LU>

#include "core/random.hpp"
#include "gp/rate_fitting.hpp"
#include "gp/sparse_ridge.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(SparseRidge, EqualsTheDenseFormulasByRowsAndByColumns) {
  Rng rng(0);
  for (const int rows : {3, 20}) {
    const gp::Matrix design = gp::Matrix::NullaryExpr(rows, 9, [&] { return rng.uniform() < 0.5 ? rng.normal() : 0; });
    const gp::Vector targets = gp::Vector::NullaryExpr(rows, [&] { return rng.normal(); });
    const gp::Matrix identity = gp::Matrix::Identity(9, 9);
    const gp::Matrix covariance = (identity + design.transpose() * design).inverse();

    const gp::RidgeSolution solution = gp::solve_ridge(design.sparseView(), targets, 1);
    EXPECT_TRUE(solution.mean.isApprox(covariance * design.transpose() * targets));
    EXPECT_TRUE(solution.determined.isApprox((identity - covariance).diagonal()));
    EXPECT_TRUE(solution.leverage.isApprox((design * covariance * design.transpose()).diagonal()));
    EXPECT_NEAR(solution.log_determinant, -std::log(covariance.determinant()), 1e-9);
    const gp::Matrix directions = gp::explained_directions(design.sparseView(), 9, 1).cast<double>();
    EXPECT_TRUE((identity - directions * directions.transpose()).isApprox(covariance, 1e-5));
  }
}

TEST(RateModel, FindsTwoRatesFromSumsAndDiscountsAnOutlier) {
  const auto term = [](gp::RateKey key, double amount) {
    return gp::RateTerm{std::log(amount), {{gp::level_key, 1}, {key, 1}}};
  };
  Rng rng(0);
  std::vector<gp::RateSample> samples;
  for (int row = 0; row < 40; ++row) {
    const double first = std::exp(rng.normal());
    const double second = std::exp(rng.normal());
    samples.push_back({{term(1, first), term(2, second)},
                       std::log((2 * first) + (7 * second)) + (row == 0 ? 2 : 0),
                       false,
                       1,
                       row % 4});
  }
  const gp::RateFit fit = gp::fit_rates(samples, {{2}}, true, {});
  const gp::RateModel model = gp::RateModel::load(fit.model.save(), 1);
  EXPECT_NEAR(model.time_of(term(1, 1)), 2, 0.02);
  EXPECT_NEAR(model.time_of(term(2, 1)), 7, 0.07);
  EXPECT_NEAR(fit.left_out[1].mean, samples[1].log_time, 0.01);
  EXPECT_GT(model.predict({term(3, 1)}).deviation, 5 * model.predict({term(2, 1)}).deviation);
}

}  // namespace
}  // namespace archcast
