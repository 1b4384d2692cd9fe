#include "data/split.hpp"

#include <set>

#include "support/support.hpp"

namespace archcast {
namespace {

const Space& ofa() {
  static const SpacePtr space = make_space({});
  return *space;
}

/// The distinct keys in each part, and a failure if one is in two.
template <typename Key>
std::map<Part, int> groups_in(const Split& split, const Key& key) {
  std::map<decltype(key(0)), Part> part_of;
  std::map<Part, int> counts;
  for (std::size_t row = 0; row < split.parts.size(); ++row) {
    const auto [entry, added] = part_of.emplace(key(row), split.parts[row]);
    EXPECT_EQ(entry->second, split.parts[row]) << "row " << row;
    if (added) ++counts[split.parts[row]];
  }
  return counts;
}

TEST(Split, KeepsAnArchitectureOnOneSideAtEveryResolution) {
  Table table = synthetic_table(ofa(), 100);
  Table again = table;
  again.set_column("resolution", Strings(again.rows(), "96"));
  table.append(again);
  const LabelTable data(table, ofa());
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    auto counts = groups_in(split_labels(data, {}, seed, false),
                            [&](std::size_t row) { return data.subjects[row].architecture.ops; });
    EXPECT_THAT((std::array{counts[Part::train], counts[Part::valid], counts[Part::test]}), ElementsAre(68, 12, 20));
  }
}

TEST(Split, DependsOnTheSeedAndNotOnTheOrderOfRows) {
  const LabelTable data(synthetic_table(ofa(), 50), ofa());
  Indices backwards = data.all_rows();
  std::ranges::reverse(backwards);
  auto parts = split_labels(LabelTable(data.table.select(backwards), ofa()), {}, 4, false).parts;
  std::ranges::reverse(parts);
  EXPECT_EQ(parts, split_labels(data, {}, 4, false).parts);
  EXPECT_NE(parts, split_labels(data, {}, 5, false).parts);
}

TEST(Split, CountsValidationAmongTheLabelsLearnedFrom) {
  const LabelTable data(synthetic_table(ofa(), 100), ofa());
  auto counts = groups_in(split_labels(data, {.train = 50}, 0, false),
                          [&](std::size_t row) { return data.subjects[row].architecture.ops; });
  EXPECT_EQ(counts[Part::train] + counts[Part::valid], 50);
  EXPECT_EQ(counts[Part::test], 50);
  EXPECT_THAT(error_of([&] { split_labels(data, {.train = 101}, 0, false); }), HasSubstr("too few rows"));
}

TEST(Split, HoldsOutTheNamedHardware) {
  const LabelTable data(synthetic_table(ofa(), 30), ofa());
  const Split split = split_labels(data, {.by = "Hardware", .held_out = {"board"}}, 0, false);
  for (const std::size_t row : data.all_rows())
    EXPECT_EQ(split.parts[row] == Part::test, data.subjects[row].hardware == "board");
  EXPECT_THAT(error_of([&] { split_labels(data, {.by = "hardware", .held_out = {"bord"}}, 0, false); }),
              HasSubstr("did you mean \"board\""));
}

TEST(Split, ObeysTheTablesColumn) {
  Table table = synthetic_table(ofa(), 30);
  Strings parts(table.rows(), "Train");
  table.set_column("split", parts);
  EXPECT_EQ(split_labels(LabelTable(table, ofa()), {}, 0, false).learned().size(), table.rows());
  parts[0] = "TEST";
  parts[3] = "val";
  table.set_column("split", parts);
  const Split split = split_labels(LabelTable(table, ofa()), {}, 0, false);
  EXPECT_THAT(split.rows(Part::test), ElementsAre(0));
  EXPECT_THAT(split.rows(Part::valid), ElementsAre(3));
}

TEST(Split, KeepsATaskOnOneSide) {
  Table table = synthetic_tasks(ofa(), 40, 100);
  Table again = synthetic_tasks(ofa(), 40, 100, 2);
  again.set_column("classes", table.cells(table.require("classes")));
  table.append(again);
  const LabelTable data(table, ofa());
  const Split split = split_labels(data, {}, 0, true);
  EXPECT_EQ(split.by, "task");
  EXPECT_EQ(groups_in(split, [&](std::size_t row) { return data.subjects[row].classes; })[Part::test], 20);
}

TEST(Split, GivesEveryTestTaskAClassThatNoLearnedTaskHas) {
  const LabelTable data(synthetic_tasks(ofa(), 60, 300), ofa());
  const Split split = split_labels(data, {.by = "class"}, 0, true);
  std::set<std::string> seen;
  for (const std::size_t row : split.learned())
    std::ranges::copy(words(data.subjects[row].classes), std::inserter(seen, seen.end()));
  EXPECT_EQ(split.rows(Part::test).size(), 60);
  EXPECT_GT(split.learned().size(), 100);
  for (const std::size_t row : split.rows(Part::test)) {
    EXPECT_FALSE(
        std::ranges::all_of(words(data.subjects[row].classes), [&](const auto& name) { return seen.contains(name); }));
  }
}

TEST(Split, CanKeepBothTasksAndArchitecturesUnseen) {
  const SpacePtr space = make_space({});
  const Table some = synthetic_tasks(*space, 30, 20);
  Table table({"arch", "classes", "accuracy"});
  for (std::size_t row = 0; row < 400; ++row) table.add_row({some.text(row / 20, 0), some.text(row % 20, 1), "50"});
  const LabelTable data(table, *space);
  const Split split = split_labels(data, {.unseen_archs = true}, 0, true);
  EXPECT_EQ(split.rows(Part::test).size(), 4 * 4);
  for (const std::size_t test : split.rows(Part::test)) {
    for (const std::size_t learned : split.learned())
      ASSERT_TRUE(test / 20 != learned / 20 && test % 20 != learned % 20);
  }
}

}  // namespace
}  // namespace archcast
