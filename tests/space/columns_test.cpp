#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

space::SpacePtr columns_of(const std::string& variables) {
  return space::make_space({.name = "columns", .settings = {{"variables", Json::parse(variables)}}});
}

constexpr const char* tuned_variables = R"({
  "k3": {"choices": [7, 3, 5], "when": {"depth": [3, 4]}},
  "act": ["relu", "gelu"],
  "depth": {"low": 2, "high": 4, "integer": true},
  "lr": {"low": 1e-4, "high": 0.1, "log": true}})";

TEST(Columns, SamplesKeepToRangesAndConditionsAndReadBack) {
  const auto space = columns_of(tuned_variables);
  Rng rng(0);
  int small_rates = 0;
  for (int draw = 0; draw < 900; ++draw) {
    const space::Architecture point = space->sample(rng);
    const Cells cells = space->cells(point);
    ASSERT_EQ(cells[0].blank(), cells[2].number() == 2);
    ASSERT_EQ(space->from_columns(cells), point);
    ASSERT_EQ(space->parse(space->spell(point)), point);
    small_rates += cells[3].number() < 1e-3 ? 1 : 0;
  }
  EXPECT_NEAR(small_rates, 300, 50);  // That is one of three decades.
}

TEST(Columns, AnInactiveVariableIsNoPartOfTheIdentity) {
  const auto space = columns_of(tuned_variables);
  EXPECT_EQ(space->from_columns({"5", "ReLU", "2.0", "0.01"}), space->from_columns({"", "relu", "2", "1e-2"}));
}

TEST(Columns, AValueOutsideItsVariableIsNamed) {
  const auto space = columns_of(tuned_variables);
  for (const auto& [cells, message] : {std::pair{Cells{"3", "silu", "3", "0.01"}, "act \"silu\""},
                                       {{"3", "relu", "3.5", "0.01"}, "depth 3.5 is not a whole number"},
                                       {{"3", "relu", "3", "0.2"}, "lr 0.2 is not from"},
                                       {{"", "relu", "3", "0.01"}, "k3 is blank"}})
    EXPECT_THAT(error_of([&] { space->from_columns(cells); }), HasSubstr(message));
}

TEST(Columns, AMistakeInTheSpaceNamesItsKey) {
  for (const auto& [variables, message] :
       {std::pair{R"({"a": {"choices": [1, 2], "when": {"b": [1]}}})", "variables.a.when names the unknown variable"},
        {R"({"a": {"choices": [1], "when": {"b": [1]}}, "b": {"choices": [1], "when": {"a": [1]}}})", "cycle"},
        {R"({"a": {"low": 0, "high": 1, "log": true}})", "variables.a.low must be above zero"},
        {R"({"a": {"low": 2, "high": 1}})", "variables.a.low must be below"},
        {R"({"a": [1, 2, 1]})", "twice"}})
    EXPECT_THAT(error_of([&] { columns_of(variables); }), HasSubstr(message));
}

}  // namespace
}  // namespace archcast
