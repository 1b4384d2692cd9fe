#include "search/knapsack.hpp"
#include "core/random.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Knapsack, KeepsItsBudgetAndComesNearTheOptimum) {
  constexpr int part_count = 6;
  constexpr int option_count = 4;
  Rng rng(0);
  std::vector<double> ratios;
  for (int problem = 0; problem < 40; ++problem) {
    std::vector<std::vector<search::KnapsackOption>> parts(part_count);
    for (auto& options : parts) {
      const double rate = std::exp(rng.normal());
      const double size = 1 + rng.uniform();
      for (int cut = 0; cut < option_count; ++cut) options.push_back({rate * cut * cut, {size * (option_count - cut)}});
    }
    const auto totals = [&](const Indices& chosen) {
      std::pair<double, double> sums;
      for (int at = 0; at < part_count; ++at)
        sums = {sums.first + parts[at][chosen[at]].loss, sums.second + parts[at][chosen[at]].costs[0]};
      return sums;
    };
    double optimum = INFINITY;
    for (int code = 0; code < std::pow(option_count, part_count); ++code) {
      Indices chosen;
      for (int rest = code; chosen.size() < part_count; rest /= option_count) chosen.push_back(rest % option_count);
      if (totals(chosen).second <= 22) optimum = std::min(optimum, totals(chosen).first);
    }
    const auto [loss, cost] = totals(search::solve_knapsack(parts, {22}));
    EXPECT_LE(cost, 22);
    ratios.push_back(loss / optimum);
  }
  EXPECT_LT(mean(ratios), 1.06);
}

TEST(Knapsack, MeetsTwoBudgetsAndGetsAsNearAsItCan) {
  const std::vector<std::vector<search::KnapsackOption>> parts{{{0, {4, 1}}, {1, {1, 1}}}, {{0, {1, 4}}, {5, {1, 1}}}};
  EXPECT_THAT(search::solve_knapsack(parts, {9, 9}), testing::ElementsAre(0, 0));
  EXPECT_THAT(search::solve_knapsack(parts, {9, 3}), testing::ElementsAre(0, 1));
  EXPECT_THAT(search::solve_knapsack(parts, {1, 1}), testing::ElementsAre(1, 1));
}

}  // namespace

}  // namespace archcast
