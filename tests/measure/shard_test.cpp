#include "measure/shard.hpp"

#include <cstdlib>

#include "measure/launch.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

/// The shard that is chosen while these variables are set.
std::string shard_under(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const measure::Shard shard = measure::Shard::choose("");
  for (const auto& [name, value] : variables) unsetenv(name.c_str());
  return shard.output("a.csv");
}

TEST(Shard, FollowsTheInnermostLauncher) {
  EXPECT_EQ(shard_under({}), "a.csv");
  EXPECT_EQ(shard_under({{"PMI_RANK", "1"}, {"PMI_SIZE", "3"}}), "a.shard-1-of-3.csv");
  EXPECT_EQ(shard_under({{"SLURM_PROCID", "2"}, {"SLURM_NTASKS", "4"}, {"SLURM_JOB_ID", "9"}, {"SLURM_STEP_ID", "0"}}),
            "a.shard-2-of-4.csv");
  EXPECT_EQ(shard_under({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "4"}, {"SLURM_JOB_ID", "9"}}), "a.csv");
  EXPECT_EQ(shard_under({{"SLURM_PROCID", "2"}, {"SLURM_NTASKS", "4"}, {"RANK", "5"}, {"WORLD_SIZE", "8"}}),
            "a.shard-5-of-8.csv");
  EXPECT_THAT(error_of([] { measure::Shard::choose("2/2"); }), HasSubstr("from 0 to COUNT - 1"));
}

TEST(Shard, TheShellOfSallocIsNone) {
  std::map<std::string, std::string> slurm{{"SLURM_JOB_ID", "9"},
                                           {"SLURM_PROCID", "0"},
                                           {"SLURM_NTASKS", "8"},
                                           {"SLURM_STEP_NUM_TASKS", "1"},
                                           {"SLURM_STEP_ID", "4294967290"}};
  EXPECT_EQ(shard_under(slurm), "a.csv");
  slurm["SLURM_STEP_ID"] = "3";
  slurm["SLURM_STEP_NUM_TASKS"] = "2";
  EXPECT_EQ(shard_under(slurm), "a.shard-0-of-2.csv");
}

TEST(Launch, FindsTheFirstOfSlurmsNodes) {
  EXPECT_EQ(measure::first_node("gpu[03-05,09],login1"), "gpu03");
  EXPECT_EQ(measure::first_node("a1,b[1-2]"), "a1");
  EXPECT_EQ(measure::first_node("rack[2,4]-n[07].site"), "rack2-n07.site");
}

TEST(Shard, CoversEveryItemOnceAndInOrder) {
  const std::vector items{1, 2, 3, 4, 5};
  for (std::size_t count = 1; count < 8; ++count) {
    std::vector<int> joined;
    for (std::size_t index = 0; index < count; ++index)
      std::ranges::copy(measure::Shard{index, count}.of(items), std::back_inserter(joined));
    EXPECT_EQ(joined, items);
  }
}

TEST(Shard, MergingNamesTheMissingOne) {
  const Paths files{"x/a.shard-2-of-3.csv", "b.csv", "y/a.shard-0-of-3.csv"};
  EXPECT_THAT(error_of([&] { measure::order_shards(files, false); }), HasSubstr("a.shard-1-of-3.csv is missing"));
  EXPECT_THAT(measure::order_shards(files, true), ElementsAre(files[2], files[0], files[1]));
}

}  // namespace
}  // namespace archcast
