#include "core/pareto.hpp"
#include "core/random.hpp"
#include "core/value.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Value, HasTheTypeThatItsSpellingShows) {
  for (const auto& [spelling, json] : {std::pair("1", "1"), {"1.0", "1.0"}, {"011", "\"011\""}, {"True", "true"}}) {
    EXPECT_EQ(Value::read(spelling).json().dump(), json);
    EXPECT_EQ(Value::read(spelling).text(), spelling);
  }
}

TEST(Value, ARealNumberReadsBackTheSame) {
  Rng rng(0);
  for (int draw = 0; draw < 1000; ++draw) {
    const double number = rng.normal() * std::exp(30 * rng.normal());
    EXPECT_EQ(Value::read(Value(number).text()).number(), number);
  }
}

TEST(Pareto, TheFrontIsWhatNoOtherPointDominates) {
  Rng rng(0);
  for (std::size_t goals = 1; goals <= 4; ++goals) {
    std::vector<Gains> points(60, Gains(goals));
    for (Gains& point : points) std::ranges::generate(point, [&] { return static_cast<double>(rng.below(6)); });
    std::multiset<Gains> expected;
    for (const Gains& point : std::set(points.begin(), points.end())) {
      const auto dominates = [&](const Gains& other) {
        return other != point && std::ranges::equal(other, point, std::greater_equal());
      };
      if (std::ranges::none_of(points, dominates)) expected.insert(point);
    }
    std::multiset<Gains> found;
    for (const std::size_t at : pareto_front(points)) found.insert(points[at]);
    EXPECT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace archcast
