#include <set>

#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "data/split.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

const space::Space& ofa() {
  static const space::SpacePtr space = space::make_space({});
  return *space;
}

/// A table with the dataset that it holds.
struct Parsed : data::Dataset {
  data::Frame table;

  explicit Parsed(const data::Frame& source, const space::SpacePtr& space = space::make_space({}))
      : data::Dataset(data::parse_dataset(source, space, {}, {})), table(source) {}
};

data::Split split_of(Parsed rows, const data::SplitOptions& options, std::uint64_t seed, bool tasks_have_features) {
  if (tasks_have_features) rows.class_features.emplace();
  return data::split_subjects(rows, rows.table, options, seed, {});
}

/// The distinct keys in each part, and a failure if one is in two.
template <typename Key>
std::map<data::Part, int> groups_in(const data::Split& split, const Key& key) {
  std::map<decltype(key(0)), data::Part> part_of;
  std::map<data::Part, int> counts;
  for (std::size_t row = 0; row < split.parts.size(); ++row) {
    const auto [entry, added] = part_of.emplace(key(row), split.parts[row]);
    EXPECT_EQ(entry->second, split.parts[row]) << "row " << row;
    if (added) ++counts[split.parts[row]];
  }
  return counts;
}

TEST(Split, KeepsAnArchitectureOnOneSideAtEveryResolution) {
  data::Frame table = synthetic_table(ofa(), 100);
  data::Frame again = table;
  again.fill_column("resolution", "96");
  table.append(again);
  const Parsed data(table);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    auto counts = groups_in(split_of(data, {}, seed, false),
                            [&](std::size_t row) { return data.subjects[row].architecture.choices; });
    EXPECT_THAT((std::array{counts[data::Part::train], counts[data::Part::valid], counts[data::Part::test]}),
                ElementsAre(68, 12, 20));
  }
}

TEST(Split, DependsOnTheSeedAndNotOnTheOrderOfRows) {
  const Parsed data(synthetic_table(ofa(), 50));
  Indices backwards = data.all_rows();
  std::ranges::reverse(backwards);
  auto parts = split_of(Parsed(data.table.select(backwards)), {}, 4, false).parts;
  std::ranges::reverse(parts);
  EXPECT_EQ(parts, split_of(data, {}, 4, false).parts);
  EXPECT_NE(parts, split_of(data, {}, 5, false).parts);
}

TEST(Split, CountsValidationAmongTheLabelsLearnedFrom) {
  const Parsed data(synthetic_table(ofa(), 100));
  auto counts = groups_in(split_of(data, {.train = 50}, 0, false),
                          [&](std::size_t row) { return data.subjects[row].architecture.choices; });
  EXPECT_EQ(counts[data::Part::train] + counts[data::Part::valid], 50);
  EXPECT_EQ(counts[data::Part::test], 50);
  EXPECT_THAT(error_of([&] { split_of(data, {.train = 101}, 0, false); }), HasSubstr("too few rows"));
}

TEST(Split, HoldsOutTheNamedHardware) {
  const Parsed data(synthetic_table(ofa(), 30));
  const data::Split split = split_of(data, {.by = "Hardware", .held_out = {"board"}}, 0, false);
  for (const std::size_t row : data.all_rows())
    EXPECT_EQ(split.parts[row] == data::Part::test, data.subjects[row].context.hardware == "board");
  EXPECT_THAT(error_of([&] { split_of(data, {.by = "hardware", .held_out = {"bord"}}, 0, false); }),
              HasSubstr("did you mean \"board\""));
}

TEST(Split, ObeysTheTablesColumn) {
  data::Frame table = synthetic_table(ofa(), 30);
  Strings parts(table.rows(), "Train");
  table.set_column("split", parts);
  EXPECT_EQ(split_of(Parsed(table), {}, 0, false).learned().size(), table.rows());
  parts[0] = "TEST";
  parts[3] = "val";
  table.set_column("split", parts);
  const data::Split split = split_of(Parsed(table), {}, 0, false);
  EXPECT_THAT(split.rows(data::Part::test), ElementsAre(0));
  EXPECT_THAT(split.rows(data::Part::valid), ElementsAre(3));
}

TEST(Split, KeepsATaskOnOneSide) {
  data::Frame table = synthetic_tasks(ofa(), 40, 100);
  data::Frame again = synthetic_tasks(ofa(), 40, 100, 2);
  again.set_column("classes", table.texts(table.require("classes")));
  table.append(again);
  const Parsed data(table);
  const data::Split split = split_of(data, {}, 0, true);
  EXPECT_EQ(split.by, "task");
  EXPECT_EQ(groups_in(split, [&](std::size_t row) { return data.subjects[row].context.classes; })[data::Part::test],
            20);
}

TEST(Split, GivesEveryTestTaskAClassThatNoLearnedTaskHas) {
  const Parsed data(synthetic_tasks(ofa(), 60, 300));
  const data::Split split = split_of(data, {.by = "class"}, 0, true);
  std::set<std::string> seen;
  for (const std::size_t row : split.learned())
    std::ranges::copy(words(data.subjects[row].context.classes), std::inserter(seen, seen.end()));
  EXPECT_EQ(split.rows(data::Part::test).size(), 60);
  EXPECT_GT(split.learned().size(), 100);
  for (const std::size_t row : split.rows(data::Part::test)) {
    EXPECT_FALSE(std::ranges::all_of(words(data.subjects[row].context.classes),
                                     [&](const auto& name) { return seen.contains(name); }));
  }
}

TEST(Split, CanKeepBothTasksAndArchitecturesUnseen) {
  const space::SpacePtr space = space::make_space({});
  const data::Frame some = synthetic_tasks(*space, 30, 20);
  data::Frame table({"arch", "classes", "accuracy"});
  for (std::size_t row = 0; row < 400; ++row) table.add_row({some.text(row / 20, 0), some.text(row % 20, 1), "50"});
  const Parsed data(table, space);
  const data::Split split = split_of(data, {.unseen_archs = true}, 0, true);
  EXPECT_EQ(split.rows(data::Part::test).size(), 4 * 4);
  for (const std::size_t test : split.rows(data::Part::test)) {
    for (const std::size_t learned : split.learned())
      ASSERT_TRUE(test / 20 != learned / 20 && test % 20 != learned % 20);
  }
}

}  // namespace
}  // namespace archcast
