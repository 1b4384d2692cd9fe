#include <cmath>

#include "eval/evaluation.hpp"
#include "gp/ridge.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Metrics, MatchTheExamplesOfSciPysManual) {
  EXPECT_NEAR(eval::kendall(std::array{12.0, 2.0, 1.0, 12.0, 2.0}, std::array{1.0, 4.0, 7.0, 1.0, 0.0}),
              -0.47140452079103173, 1e-15);
  EXPECT_NEAR(eval::spearman(std::array{1.0, 2.0, 3.0, 4.0, 5.0}, std::array{5.0, 6.0, 7.0, 8.0, 7.0}),
              0.8207826816681233, 1e-15);
  EXPECT_TRUE(std::isnan(pearson(std::array{0.1, 0.1, 0.1}, std::array{1.0, 2.0, 3.0})));
}

TEST(Metrics, KendallEqualsCountingEveryPair) {
  Rng rng(1);
  for (int size = 5; size < 80; ++size) {
    std::vector<double> a{0, 1};
    std::vector<double> b{1, 0};
    while (a.size() < size) b.push_back(a.emplace_back(rng.below(6)) + rng.below(4));
    double agreement = 0;
    double untied_a = 0;
    double untied_b = 0;
    const auto sign = [](double x) { return static_cast<int>(x > 0) - static_cast<int>(x < 0); };
    for (int pair = 0; pair < size * size; ++pair) {
      const int in_a = sign(a[pair / size] - a[pair % size]);
      const int in_b = sign(b[pair / size] - b[pair % size]);
      agreement += in_a * in_b;
      untied_a += in_a * in_a;
      untied_b += in_b * in_b;
    }
    ASSERT_NEAR(eval::kendall(a, b), agreement / std::sqrt(untied_a * untied_b), 1e-12);
  }
}

TEST(Metrics, ScoresASmallCaseAsWorkedOut) {
  const eval::ScoredRows rows{{10, 20, 30, 40}, {12, 19, 45, 40}, {9, 21, 0, 40}, {13, 22, 50, 40}};
  const eval::Scores scores = eval::score(rows, data::Direction::maximize);
  EXPECT_DOUBLE_EQ(scores.of(eval::Metric::mae), 4.5);
  EXPECT_DOUBLE_EQ(scores.of(eval::Metric::rmse), std::sqrt(230.0 / 4));
  EXPECT_DOUBLE_EQ(scores.of(eval::Metric::r2), 1 - (230.0 / 500));
  EXPECT_DOUBLE_EQ(scores.of(eval::Metric::mape), 75.0 / 4);
  EXPECT_EQ(scores.of(eval::Metric::median_error), 1.5);
  EXPECT_EQ(scores.of(eval::Metric::max_error), 15);
  EXPECT_EQ(scores.of(eval::Metric::within_10), 0.5);
  EXPECT_EQ(scores.of(eval::Metric::coverage), 0.75);
  EXPECT_EQ(scores.of(eval::Metric::regret_top1), 10);
  EXPECT_EQ(eval::score(rows, data::Direction::minimize).of(eval::Metric::regret_top1), 0);
}

TEST(Metrics, BootstrapHasTheWidthOfTheoryAndRespectsClusters) {
  Rng rng(2);
  eval::ScoredRows rows;
  std::vector<std::size_t> clusters;
  for (std::size_t row = 0; row < 1600; ++row) {  // 400 uniform errors, four times each
    rows.measured.push_back(10);
    rows.predicted.push_back(row % 4 == 0 ? 10 + rng.uniform() : rows.predicted.back());
    clusters.push_back(row / 4);
  }
  const eval::ScoreRange range = eval::bootstrap(rows, clusters, data::Direction::maximize, 0);
  EXPECT_NEAR(range.high.of(eval::Metric::mae) - range.low.of(eval::Metric::mae), 2 * 1.96 / std::sqrt(12 * 400), 0.01);
}

TEST(Evaluation, TellsRankingWithinGroupsFromRankingAcrossThem) {
  const eval::HeldOut rows{.model = {{1, 2, 3, 11, 12, 13}, {3, 2, 1, 13, 12, 11}},
                           .groups = {"a", "a", "a", "b", "b", "b"},
                           .clusters = {0, 1, 2, 3, 4, 5}};
  const eval::Evaluation result = eval::score_held_out(rows, 0);
  EXPECT_GT(result.overall.model.of(eval::Metric::pearson), 0.9);
  EXPECT_DOUBLE_EQ(result.within->model.of(eval::Metric::spearman), -1);
}

TEST(Ridge, RecoversALineAndIgnoresAConstantColumn) {
  Rng rng(3);
  std::vector<double> inputs;
  std::vector<double> targets;
  for (int row = 0; row < 50; ++row) {
    const std::array x{rng.normal(), 1000 * rng.normal(), 7.0};
    inputs.insert(inputs.end(), x.begin(), x.end());
    targets.push_back(5 + (2 * x[0]) - (0.001 * x[1]));
  }
  EXPECT_NEAR(gp::RidgeDesign(inputs, targets.size()).fit(targets).predict(std::array{1.0, 1000.0, 99.0}), 6, 1e-3);
}

}  // namespace
}  // namespace archcast
