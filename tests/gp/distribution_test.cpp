#include "gp/distribution.hpp"

#include "gp/matrix.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

const gp::Warp percent{.knots = {-2, 0, 2}, .values = {60, 80, 90}, .least = 0, .most = 100};

TEST(Distribution, HasTheQuantilesOfStudentsT) {
  // SciPy's t.ppf at 4 degrees of freedom: 2.131847 at 95%, 3.746947 at 99% and 0.740697 at 75%.
  const gp::Distribution heavy{&percent, 0, 0.5, {-2.131847, 2.131847, 4}};
  EXPECT_NEAR(heavy.quantile(0.99), 80 + (5 * 0.5 * 3.746947), 1e-4);
  EXPECT_NEAR(heavy.quantile(0.25), 80 - (10 * 0.5 * 0.740697), 1e-4);
  EXPECT_EQ(heavy.quantile(1 - 1e-8), 100);
}

TEST(Distribution, GivesItsCollapsedRegimeTheChanceOfThat) {
  const gp::Distribution risky{&percent, 0, 0.1, {}, 0.3, {.edge = 10}};
  EXPECT_EQ(risky.quantile(0.29), 10);
  EXPECT_GT(risky.quantile(0.31), 79);
  EXPECT_DOUBLE_EQ(risky.chance_below(50), 0.3);
  EXPECT_EQ(risky.estimate().low, 10);
  EXPECT_EQ(risky.estimate().value, 80);
}

TEST(Distribution, AgreesWithItsOwnSamples) {
  const gp::Distribution skewed{&percent, 0.3, 0.8, {-2.5, 1.5, 3}};
  gp::Distribution diverging = skewed;
  std::tie(diverging.collapse_chance, diverging.collapse) = std::pair(0.2, gp::CollapseEdge{99, true});
  gp::Distribution outside = skewed;
  outside.drift = {.reach = 8, .least = 0, .most = 100};
  const gp::Distribution given = gp::Distribution::through({70, 50, 95});
  for (const gp::Distribution& distribution : {skewed, diverging, outside, given}) {
    Rng rng(0);
    const Eigen::ArrayXd draws = Eigen::ArrayXd::NullaryExpr(4000, [&] { return distribution.sample(rng); });
    for (const double label : {60.0, 75.0, 85.0, 92.0})
      EXPECT_NEAR((draws < label).cast<double>().mean(), distribution.chance_below(label), 0.025) << label;
    EXPECT_NEAR(distribution.estimate().low, distribution.quantile(0.05), 1e-6);
    EXPECT_NEAR(distribution.estimate().high, distribution.quantile(0.95), 1e-6);
  }
}

TEST(Calibration, CoversNineInTenFromAnyCountOfResiduals) {
  Rng rng(0);
  // Three times as wide as predicted, and with heavy tails.
  const auto residual = [&] { return 3 * rng.normal() * std::exp(0.4 * rng.normal()); };
  for (const std::size_t count : {8, 20, 60, 400}) {
    constexpr int tables = 60;
    constexpr int new_rows = 100;
    double covered = 0;
    for (int table = 0; table < tables; ++table) {
      std::vector<double> residuals(count);
      std::ranges::generate(residuals, residual);
      const gp::ErrorDistribution interval = gp::calibrate(residuals);
      for (int row = 0; row < new_rows; ++row) {
        const double next = residual();
        covered += interval.low <= next && next <= interval.high ? 1 : 0;
      }
    }
    EXPECT_NEAR(covered / (tables * new_rows), 0.9, 0.04) << count;
  }
}

}  // namespace
}  // namespace archcast
