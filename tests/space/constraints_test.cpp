#include <set>

#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

space::SpacePtr requiring(const Json& lines, const char* variables = R"({
  "width": [128, 256, 512], "heads": [2, 4, 8], "act": ["relu", "gelu"], "wide": [false, true],
  "extra": {"choices": [1, 2], "when": {"heads": [8]}}})") {
  return space::make_space(
      {.name = "columns", .settings = {{"variables", Json::parse(variables)}, {"require", lines}}});
}

/// Of the 48 points.
std::size_t allowed_by(const char* line) {
  const auto space = requiring(line);
  Rng rng(0);
  std::set<space::Architecture> points;
  for (int draw = 0; draw < 3000; ++draw) points.insert(space->sample(rng));
  return points.size();
}

TEST(Constraints, ReadAsInPython) {
  EXPECT_EQ(allowed_by("width > 0"), 48);
  EXPECT_EQ(allowed_by("width / heads >= 32"), 40);
  EXPECT_EQ(allowed_by("2 < heads < 8"), 12);
  EXPECT_EQ(allowed_by("heads == 2 or heads == 4 and width == 128"), 16);
  EXPECT_EQ(allowed_by("not (heads == 2 or wide)"), 18);
  EXPECT_EQ(allowed_by("act == 'relu' && wide == True"), 12);
  EXPECT_EQ(allowed_by("heads not in [2, 8] and act in (\"gelu\")"), 6);
  EXPECT_EQ(allowed_by("-2 ** 2 + heads == 0"), 12);
  EXPECT_EQ(allowed_by("width - 64 - 64 == 0"), 16);
  EXPECT_EQ(allowed_by("width // 100 % 2 == 1"), 32);
  EXPECT_EQ(allowed_by("max(heads, 4) * abs(-1) == min(9, 4, `width`)"), 24);
  EXPECT_EQ(allowed_by("heads * 0.1 + 0.1 == 0.3"), 12);
  EXPECT_EQ(allowed_by("width / (heads - 2) <= 1000"), 36);  // Infinity is near no number.
}

TEST(Constraints, HoldWhereTheirVariableIsBlank) { EXPECT_EQ(allowed_by("extra == 2"), 36); }

TEST(Constraints, LeaveSamplesEven) {
  const auto space = requiring("width / heads >= 64");
  Rng rng(0);
  int narrow = 0;
  for (int draw = 0; draw < 1200; ++draw) narrow += space->cells(space->sample(rng))[0].number() == 128 ? 1 : 0;
  EXPECT_NEAR(narrow, 200, 40);  // One of the six pairs that are allowed.
}

TEST(Constraints, AreMetWhereHardlyAnyRandomPointMeetsThem) {
  Json variables{{"limit", {{"low", 1}, {"high", 400}, {"integer", true}}}};
  for (int layer = 0; layer < 30; ++layer) variables[fmt::format("k_{}", layer)] = {3, 5, 7, 9};
  const auto space = requiring({"k <= 5", "limit == k_0 * k_1 * 11"}, variables.dump().c_str());
  Rng rng(0);
  std::set<space::Architecture> points;
  for (int draw = 0; draw < 100; ++draw) {
    const Cells cells = space->cells(*points.insert(space->sample(rng)).first);
    EXPECT_EQ(cells[0].as_double(), 11 * cells[1].as_double() * cells[2].as_double());
    for (const Value& kernel : std::span(cells).subspan(1)) EXPECT_LE(kernel.as_double(), 5);
  }
  EXPECT_EQ(points.size(), 100);
}

TEST(Constraints, MakeAScoreModelsSampleInvalidButNotARow) {
  const auto space = requiring("width / heads >= 32");
  const space::Architecture row =
      space->parse(R"({"width": 128, "heads": 8, "act": "relu", "wide": true, "extra": 1})");
  EXPECT_FALSE(space->valid(row.choices));
  EXPECT_FALSE(space->meets_constraints(row));
}

TEST(Constraints, MistakesAreNamed) {
  for (const auto& [line, message] : {std::pair("widht > 3", R"(no variable "widht"; did you mean "width")"),
                                      {"act == relu", "put a choice in quotes"},
                                      {"act == 'rleu'", "no variable has the choice \"rleu\""},
                                      {"act > 'relu'", "text can only be compared"},
                                      {"width = 128", "cannot be read from \"= 128\""},
                                      {"(width > 1", "cannot be read"},
                                      {"1 < 2", "no condition on any variable"},
                                      {"width % heads", "lacks a comparison"},
                                      {"macs < 1e6", "limit it in a search"},
                                      {"width > 512", "no point was found that meets"}})
    EXPECT_THAT([&] { requiring(line); }, testing::ThrowsMessage<UserError>(testing::HasSubstr(message))) << line;
}

}  // namespace
}  // namespace archcast
