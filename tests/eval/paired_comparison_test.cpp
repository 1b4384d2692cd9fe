#include "eval/paired_comparison.hpp"

#include "core/random.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

/// Two predictions of normal labels, with errors of these deviations.
eval::PairedComparison comparison_of_noises(std::size_t count, double first_noise, double second_noise,
                                            std::uint64_t seed) {
  Rng rng(seed);
  eval::HeldOut rows{.groups = Strings(count)};
  std::vector<double> second;
  for (std::size_t row = 0; row < count; ++row) {
    const double truth = rows.model.measured.emplace_back(rng.normal());
    rows.model.predicted.push_back(truth + (first_noise * rng.normal()));
    second.push_back(truth + (second_noise * rng.normal()));
    rows.clusters.push_back(row);
  }
  return eval::compare_predictions(rows, second, seed);
}

TEST(PairedComparison, SeldomNamesAWinnerAmongEquals) {
  constexpr int draws = 200;
  int in_error = 0;
  int in_ranking = 0;
  for (int seed = 0; seed < draws; ++seed) {
    const eval::PairedComparison comparison = comparison_of_noises(12, 0.5, 0.5, seed);
    in_error += comparison.error.winner() == eval::Winner::neither ? 0 : 1;
    in_ranking += comparison.ranking.winner() == eval::Winner::neither ? 0 : 1;
  }
  // 5% of the draws is 10, give or take 3.
  EXPECT_THAT(in_error, AllOf(testing::Ge(3), testing::Le(18)));
  EXPECT_LE(in_ranking, 18);
}

TEST(PairedComparison, FindsARealGapAndDeclinesOnFewRows) {
  EXPECT_EQ(comparison_of_noises(100, 0.3, 0.9, 0).winner(), eval::Winner::first);
  EXPECT_EQ(comparison_of_noises(100, 0.9, 0.3, 0).winner(), eval::Winner::second);
  EXPECT_EQ(comparison_of_noises(7, 0.01, 9, 0).winner(), eval::Winner::neither);
}

TEST(PairedComparison, RanksWithinGroups) {
  // The second has both levels right, and each group's order backwards.
  const eval::HeldOut rows{.model = {{1, 2, 3, 11, 12, 13}, {1, 2, 3, 1, 2, 3}},
                           .groups = {"a", "a", "a", "b", "b", "b"},
                           .clusters = {0, 1, 2, 0, 1, 2}};
  const eval::PairedComparison comparison =
      eval::compare_predictions(rows, std::vector<double>{3, 2, 1, 13, 12, 11}, 0);
  EXPECT_DOUBLE_EQ(comparison.ranking.first, 1);
  EXPECT_DOUBLE_EQ(comparison.ranking.second, -1);
  EXPECT_DOUBLE_EQ(comparison.error.first, 5);
}

}  // namespace
}  // namespace archcast
