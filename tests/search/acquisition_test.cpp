#include "search/acquisition.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

/// The area between the corner (-2, -2) and the points.
double dominated_area(std::vector<Gains> points) {
  std::ranges::sort(points, std::greater());
  double area = 0;
  double height = -2;
  for (const Gains& point : points) {
    area += std::max(0.0, point[0] + 2) * std::max(0.0, point[1] - height);
    height = std::max(height, point[1]);
  }
  return area;
}

TEST(Acquisition, AgreesWithSampling) {
  const std::vector<Gains> reached{{1, -1}, {0, 0.5}, {-0.5, 0}, {-1, 1}};
  const search::Normal first{0.2, 0.8};
  const search::Normal second{0.1, 0.5};
  constexpr int draws = 40'000;
  double improvement = 0;
  double below = 0;
  double gain = 0;
  Rng rng(0);
  for (int draw = 0; draw < draws; ++draw) {
    auto points = reached;
    points.push_back({first.mean + (first.deviation * rng.normal()), second.mean + (second.deviation * rng.normal())});
    improvement += std::max(0.0, points.back()[0] - 1) / draws;
    below += (points.back()[0] < 1 ? 1.0 : 0.0) / draws;
    gain += (dominated_area(points) - dominated_area(reached)) / draws;
  }
  EXPECT_NEAR(std::exp(search::log_expected_improvement(first, 1)), improvement, 0.004);
  EXPECT_NEAR(std::exp(search::log_chance_below(first, 1)), below, 0.006);
  EXPECT_NEAR(std::exp(search::HypervolumeGain(reached, {-2, -2}).log_expected_gain(std::array{first, second})), gain,
              0.02);
}

TEST(Acquisition, KeepsItsDigitsWhereTheImprovementItselfRoundsToZero) {
  // The expected values are from mpmath.
  EXPECT_NEAR(search::log_expected_improvement({-20, 1}, 0), -206.9178, 1e-3);
  EXPECT_NEAR(search::log_expected_improvement({-50, 1}, 0), -1258.7442, 1e-3);
  EXPECT_NEAR(search::log_chance_below({50, 1}, 0), -1254.8314, 1e-3);
  const search::HypervolumeGain front({{1, -1}, {0, 0.5}}, {-2, -2});
  using Pair = std::array<search::Normal, 2>;
  EXPECT_GT(front.log_expected_gain(Pair{{{-60, 1}, {-60, 1}}}), front.log_expected_gain(Pair{{{-61, 1}, {-60, 1}}}));
}

TEST(Acquisition, GainsTheVolumeThatCountingCubesFindsForAnyNumberOfGoals) {
  constexpr int side = 5;
  Rng rng(0);
  for (int round = 0; round < 40; ++round) {
    const int goals = 1 + (round % 4);
    std::vector<Gains> points(6, Gains(goals));
    for (Gains& point : points) std::ranges::generate(point, [&] { return 1.0 + rng.below(side); });
    const Gains added = points.back();
    points.pop_back();
    double cubes = 0;
    for (int cube = 0; cube < std::pow(side, goals); ++cube) {
      Gains corner;
      for (int rest = cube; corner.size() < goals; rest /= side) corner.push_back(1 + (rest % side));
      const auto covers = [&](const Gains& point) { return std::ranges::equal(point, corner, std::greater_equal()); };
      cubes += covers(added) && std::ranges::none_of(points, covers) ? 1 : 0;
    }
    std::vector<search::Normal> certain;
    for (const double gain : added) certain.push_back({gain, 1e-6});
    EXPECT_NEAR(std::exp(search::HypervolumeGain(points, Gains(goals)).log_expected_gain(certain)), cubes, 1e-3)
        << round;
  }
}

TEST(Acquisition, StillRanksCandidatesThatAreFarBeyondALimit) {
  EXPECT_GT(search::log_chance_below({100, 1}, 0), search::log_chance_below({101, 1}, 0));
  EXPECT_TRUE(std::isfinite(search::log_chance_below({1e9, 1}, 0)));
}

}  // namespace
}  // namespace archcast
