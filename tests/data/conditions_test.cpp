#include "data/conditions.hpp"

#include "data/label_table.hpp"
#include "data/stated_costs.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

using testing::Pair;

/// The mean of each context of the table's first label. In `csv`, S stands for an architecture.
std::map<std::string, double> means_of(const std::string& csv, const std::vector<data::LabelSpec>& labels = {}) {
  data::Frame table = table_of(replace_all(csv, "S,", smallest_ofa + std::string(",")));
  data::Dataset dataset = data::parse_dataset(table, space::make_space({}), labels, {});
  data::check_conditions(table, dataset, {});
  std::map<std::string, double> means;
  for (const auto& [context, observations] : dataset.observations(0, dataset.all_rows()))
    means[context] = observations.front().value;
  return means;
}

TEST(Conditions, KnownOnesAreKeptApart) {
  EXPECT_THAT(
      means_of(
          "arch,hardware,Batch Size,threads,latency_ms\nS,box,1,2,10\nS,box,4.0,2,37\nS,box,4,2,39\nS,other,8,1,5\n"),
      ElementsAre(Pair("box/batch=1", 10), Pair("box/batch=4", 38), Pair("other", 5)));
  EXPECT_THAT(means_of("arch,precision,accuracy\nS,FP32,76\nS,int8,61\n"),
              ElementsAre(Pair("precision=fp32", 76), Pair("precision=int8", 61)));
  EXPECT_THAT(means_of("arch,hardware,energy_mj\nS,a,10\nS,b,30\n", {data::default_label("energy_mj")}),
              ElementsAre(Pair("a", 10), Pair("b", 30)));
}

TEST(Conditions, AnotherColumnThatTheLabelFollowsIsRefused) {
  EXPECT_THAT(error_of([] { means_of("arch,dataset,accuracy\nS,a,92\nS,b,68\n"); }),
              AllOf(HasSubstr("line 2"), HasSubstr("the column \"dataset\"")));

  // A small shift counts too, if every architecture has it.
  const space::SpacePtr space = space::make_space({});
  Rng rng(0);
  std::string steady = "arch,distilled,accuracy\n";
  std::string noisy = "arch,attempt,accuracy\n";
  for (int row = 0; row < 20; ++row) {
    const std::string arch = space->format(space->sample(rng).choices);
    steady += fmt::format("{0},no,{1}\n{0},yes,{2}\n", arch, 70 + (0.1 * rng.normal()), 71 + (0.1 * rng.normal()));
    noisy += fmt::format("{0},first,{1}\n{0},second,{2}\n", arch, 70 + rng.normal(), 70 + rng.normal());
  }
  EXPECT_THAT(error_of([&] { means_of(steady); }), HasSubstr("\"distilled\""));
  EXPECT_EQ(error_of([&] { means_of(noisy); }), "no error");
}

TEST(Conditions, ASeedADateOrANoteIsNone) {
  EXPECT_THAT(means_of("arch,seed,Date,note,accuracy\nS,1,2024-01-01,fine,70\nS,2,2024-02-01,unlucky,50\n"),
              ElementsAre(Pair("", 60)));
}

TEST(Conditions, GoByTheirMeaningAndNotOnlyTheirHeader) {
  EXPECT_THAT(means_of("arch,runtime,precision,latency_ms\nS,3600,fp32,10\nS,3712,float32,12\n"),
              ElementsAre(Pair("", 11)));
  EXPECT_THAT(error_of([] { means_of("arch,device_id,latency_ms\nS,0,10\nS,1,40\n"); }), HasSubstr("device_id"));
}

TEST(Conditions, AreNotPooled) {
  const data::Frame table = table_of("arch,batch,latency_ms\na,1,10\na,4,37\na,4,39\n");
  EXPECT_THAT(numbers(data::pool_repeats(table, data::subject_columns()), "latency_ms"), ElementsAre(10, 38));
}

TEST(Resolution, IsTakenUnderItsOtherNames) {
  const space::SpacePtr space = space::make_space({});
  for (const char* column : {"image_size", "Input Size", "imgsz", "r"}) {
    const auto subjects =
        data::parse_subjects(table_of(fmt::format("arch,{}\n{},160x160\n", column, smallest_ofa)), *space);
    EXPECT_THAT(subjects.front().architecture.numbers, ElementsAre(160)) << column;
  }
  EXPECT_THAT(space->parse("{'ks': 3, 'e': 3, 'd': 2, 'image_size': 128}").numbers, ElementsAre(128));
  EXPECT_THAT(error_of([&] { space->parse("{'ks': 3, 'e': 3, 'd': 2, 'r': 160, 'res': 128}"); }),
              HasSubstr("another key"));
  EXPECT_THAT(error_of([&] { space->parse("{'ks': 3, 'e': 3, 'd': 2, 'pic_size': 128}"); }), HasSubstr("\"pic_size\""));
}

TEST(Width, OtherThanTheSpacesIsNamed) {
  const std::string dict = "{'ks': 3, 'e': 3, 'd': 2, 'w': 1.2}";
  EXPECT_THAT(error_of([&] { space::make_space({})->parse(dict); }), HasSubstr("the key \"w\": the width is 1.2"));
  EXPECT_EQ(error_of([&] { space::make_space({"ofa-mbv3-w1.2"})->parse(dict); }), "no error");
  EXPECT_THAT(error_of([] { means_of("arch,width_mult,accuracy\nS,1.0,68\nS,1.2,71\n"); }),
              HasSubstr("line 3, column \"width_mult\""));
}

TEST(StatedCosts, TellTheWidthInAnyUnit) {
  const space::SpacePtr narrow = space::make_space({});
  const space::SpacePtr wide = space::make_space({"ofa-mbv3-w1.2"});
  const auto space_for = [&](const std::string& header, double value) {
    const data::Frame table = table_of(fmt::format("arch,resolution,{}\n{},128,{}\n", header, smallest_ofa, value));
    return data::space_by_costs(table, data::parse_subjects(table, *narrow), *narrow).name;
  };
  const graph::Costs costs = wide->build_graph({wide->parse(smallest_ofa).choices, {128}}).layer_costs();
  EXPECT_EQ(space_for("MACs", 41'476'224), "ofa-mbv3");
  EXPECT_EQ(space_for("MACs (M)", costs.macs / 1e6), "ofa-mbv3-w1.2");
  EXPECT_EQ(space_for("GFLOPs", 2 * costs.macs / 1e9), "ofa-mbv3-w1.2");
  EXPECT_EQ(space_for("params", costs.parameters), "ofa-mbv3-w1.2");
}

TEST(Labels, ThatSoundLikeCostsAreBetterLower) {
  for (const char* name : {"top_1_error", "val_loss", "energy_mj", "time_s"})
    EXPECT_EQ(data::default_label(name).likely_direction(), data::Direction::minimize) << name;
  for (const char* name : {"miou", "images_per_s", "f1"})
    EXPECT_EQ(data::default_label(name).likely_direction(), data::Direction::maximize) << name;
}

}  // namespace
}  // namespace archcast
