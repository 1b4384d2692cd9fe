#include "measure/shares.hpp"
#include "core/random.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Percentage, IsWilsonsIntervalForSingleAnswers) {
  std::vector<measure::Tally> calls(1000, {1, 1});
  std::fill_n(calls.begin(), 100, measure::Tally{0, 1});
  // SciPy's binomtest(900, 1000).proportion_ci(0.9, "wilson").
  EXPECT_NEAR(measure::percentage(calls).low, 88.33, 0.01);
  EXPECT_NEAR(measure::percentage(calls).high, 91.45, 0.01);
}

TEST(Percentage, CoversTheTruthWhenTheTokensOfACallGoTogether) {
  Rng rng(0);
  int covered = 0;
  for (int repeat = 0; repeat < 400; ++repeat) {
    std::vector<measure::Tally> calls(30);
    for (measure::Tally& call : calls) {
      const double chance = 0.4 + (0.6 * rng.uniform());
      for (int token = 0; token < 50; ++token) call.add(rng.uniform() < chance ? 1 : 0);
    }
    const data::Estimate found = measure::percentage(calls);
    covered += found.low <= 70 && 70 <= found.high ? 1 : 0;
  }
  EXPECT_NEAR(covered, 360, 20);
}

}  // namespace

}  // namespace archcast
