#include <numeric>

#include "io/csv.hpp"
#include "io/sources.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

constexpr const char* mixed_ofa =
    "2-7-6_2-5-4_0-0-0_0-0-0_2-7-6_2-7-3_0-0-0_0-0-0_2-5-3_2-7-6_0-0-0_0-0-0_2-5-3_2-3-6_0-0-0_0-0-0_3-5-6_3-3-4_3-5-3_"
    "0-0-0";

graph::Costs costs_of(const char* space_name, const std::string& text, int resolution) {
  const space::SpacePtr space = space::make_space({space_name});
  return space->build_graph(space->at_resolution(space->parse(text).choices, resolution)).layer_costs();
}

TEST(Ofa, CostsAreThoseOfOfasOwnCode) {
  EXPECT_EQ(costs_of("ofa-mbv3", smallest_ofa, 224).macs, 121278672);
  EXPECT_EQ(costs_of("ofa-mbv3", smallest_ofa, 224).parameters, 3410792);
  EXPECT_EQ(costs_of("ofa-mbv3", mixed_ofa, 204).macs, 194900424);
  EXPECT_EQ(costs_of("ofa-mbv3-w1.2", mixed_ofa, 204).macs, 305047776);
  EXPECT_EQ(costs_of("ofa-mbv3-w1.2", mixed_ofa, 204).parameters, 6132040);
}

TEST(Ofa, CostsEqualEveryReferenceRow) {
  if (public_data("reference").empty()) GTEST_SKIP() << no_public_data;
  const data::Frame table = io::read_csv(public_data("reference/ofa_costs.csv"), {"arch"});
  ASSERT_EQ(table.rows(), 48);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto number = [&](const char* name) { return table.number(row, table.find(name)); };
    const graph::Costs costs =
        costs_of(number("width") > 1 ? "ofa-mbv3-w1.2" : "ofa-mbv3", table.text(row, 0), number("resolution"));
    EXPECT_EQ(costs.macs, number("macs")) << table.place(row);
    EXPECT_EQ(costs.parameters, number("params")) << table.place(row);
  }
}

TEST(Ofa, CostsEqualEveryRowOfDynast) {
  if (public_data("dynast").empty()) GTEST_SKIP() << no_public_data;
  const data::Frame table = io::read_label_table({public_data("dynast")}, {});
  ASSERT_EQ(table.rows(), 2373);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const graph::Costs costs = costs_of("ofa-mbv3", table.text(row, table.find("arch")), 224);
    ASSERT_EQ(costs.macs, table.number(row, table.find("MACs"))) << table.place(row);
    ASSERT_EQ(costs.parameters, table.number(row, table.find("Model Parameters"))) << table.place(row);
  }
}

TEST(Ofa, EverySpellingGivesOneArchitecture) {
  const space::SpacePtr space = space::make_space({});
  const space::Choices ops = space->parse(mixed_ofa).choices;
  const std::string used = "'ks': [7,5,7,7,5,7,5,3,5,3,5], 'e': [6,4,6,3,3,6,3,6,6,4,3], 'd': [2,2,2,2,3]";
  EXPECT_EQ(space->parse("{" + used + "}"), (space::Architecture{ops, {space::unstated}}));
  EXPECT_EQ(space->parse(" {'wid': None, 'r': [160], " + used + "}"), (space::Architecture{ops, {160}}));
  EXPECT_EQ(space->parse(R"({"ks": [7,5,9,0,7,7,3,3,5,7,3,3,5,3,3,3,5,3,5,null], "r": 192, "d": [2,2,2,2,3],
                             "e": [6,4,0,0,6,3,3,3,3,6,3,3,3,6,3,3,6,4,3,6]})"),
            (space::Architecture{ops, {192}}));
}

TEST(Ofa, SaysWhatIsOutsideTheSpace) {
  const auto error = [](const std::string& text) { return error_of([&] { space::make_space({})->parse(text); }); };
  const auto changed = [](int slot, const char* token) {
    return std::string(smallest_ofa).replace(6 * slot, 5, token);
  };
  EXPECT_EQ(error(changed(1, "2-9-3")), "kernel 9 in slot 2 is not in ofa-mbv3 (3, 5 or 7)");
  EXPECT_THAT(error(changed(0, "2-3-5")), HasSubstr("expansion 5"));
  EXPECT_THAT(error(changed(2, "2-3-3")), HasSubstr("must be 0-0-0"));
  EXPECT_THAT(error(changed(1, "3-3-3")), HasSubstr("says depth 3"));
  EXPECT_THAT(error(changed(4, "0-0-0")), HasSubstr("depth 0 in stage 2"));
  EXPECT_THAT(error("2-3-3"), HasSubstr("20 tokens"));
  EXPECT_THAT(error("{'ks': [3], 'e': [3], 'd': [2,2,2,2,2]}"), HasSubstr("both need 20, or 10"));
  EXPECT_THAT(error("{'ks': [3.5], 'e': [3]}"), HasSubstr("whole number"));
}

TEST(Ofa, EncodesSlotsAsOneHotRowsOnAChain) {
  const space::SpacePtr space = space::make_space({});
  std::vector<float> nodes(20 * 9);
  space->encode(space->parse(mixed_ofa).choices, nodes.data());
  EXPECT_EQ(nodes[8], 1);      // kernel 7, expansion 6
  EXPECT_EQ(nodes[9 + 4], 1);  // kernel 5, expansion 4
  EXPECT_EQ(std::reduce(nodes.begin(), nodes.end()), 11);
  for (int at = 0; at < 400; ++at) {
    EXPECT_EQ(space->adjacency({})[at], at % 20 == (at / 20) + 1);
  }
}

TEST(Nb201, ParametersAreThoseThatTheBenchmarkPublishes) {
  // 0.073306 M with no convolution in the cell, and 1.531546 M with six 3×3 ones.
  const auto all = [](const char* op) { return replace_all("|o~0|+|o~0|o~1|+|o~0|o~1|o~2|", "o", op); };
  EXPECT_EQ(costs_of("nb201", all("skip_connect"), 32).parameters, 73306);
  EXPECT_EQ(costs_of("nb201", all("nor_conv_3x3"), 32).parameters, 1531546);
  EXPECT_THAT(error_of([&] { costs_of("nb201", all("conv_5x5"), 32); }),
              HasSubstr("\"conv_5x5\" on edge 1 is not in nb201"));
}

TEST(Spaces, SamplesAreValidAndSurviveFormatting) {
  Rng rng(3);
  for (const char* name : {"ofa-mbv3", "nb201"}) {
    const space::SpacePtr space = space::make_space({name});
    for (int draw = 0; draw < 300; ++draw) {
      const space::Choices ops = space->sample(rng).choices;
      ASSERT_TRUE(space->valid(ops));
      ASSERT_EQ(space->parse(space->format(ops)).choices, ops);
    }
  }
  space::Choices gap = space::make_space({})->parse(smallest_ofa).choices;
  gap[3] = 0;
  EXPECT_FALSE(space::make_space({})->valid(gap));
}

}  // namespace
}  // namespace archcast
