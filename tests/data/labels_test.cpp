#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

/// "A" stands for an architecture, and "B" for another spelling of it.
data::Frame with_architectures(const std::string& csv) {
  const std::string dict = "\"{'ks': [3,3,3,3,3,3,3,3,3,3], 'e': [3,3,3,3,3,3,3,3,3,3], 'd': [2,2,2,2,2], 'r': 224}\"";
  return table_of(replace_all(replace_all(csv, "A", smallest_ofa), "B", dict));
}

data::Dataset labels_of(const std::string& csv) {
  return data::parse_dataset(with_architectures(csv), space::make_space({}), {}, {});
}

std::string error_in(const std::string& csv) {
  return error_of([&] { labels_of(csv); });
}

TEST(Labels, AveragesRepeatsHoweverTheyAreSpelled) {
  const std::string csv = "arch,resolution,hardware,accuracy,latency_ms\nA,224,x,70,1\nB,,y,72%,3\nA,224,y,,5\n";
  const data::Dataset data = labels_of(csv);
  const auto accuracy = data.observations(0, data.all_rows());
  ASSERT_EQ(accuracy.at("").size(), 1);
  EXPECT_EQ(accuracy.at("")[0].value, 71);
  const auto latency = data.observations(1, data.all_rows());
  EXPECT_EQ(latency.at("x")[0].value, 1);
  EXPECT_EQ(latency.at("y")[0].value, 4);

  const data::Frame pooled =
      data::pool_repeats(data::canonical_table(with_architectures(csv), data), data::subject_columns());
  EXPECT_THAT(pooled.texts(pooled.require("latency_ms")), ElementsAre("1", "4"));
  EXPECT_THAT(pooled.texts(pooled.require("repeats")), ElementsAre("1", "2"));
}

TEST(Labels, NamesThePlaceAndCauseOfABadCell) {
  EXPECT_THAT(error_in("arch,accuracy\nA,70\n\nA,nan\n"),
              HasSubstr("t.csv, line 4, column \"accuracy\": \"nan\" is not a finite"));
  EXPECT_THAT(error_in("arch,accuracy\nA,170\n"), HasSubstr("not a percentage"));
  EXPECT_THAT(error_in("arch,latency_ms\nA,0\n"), HasSubstr("must be above zero"));
  EXPECT_THAT(error_in("arch,latency_ms\nA,-2\n"), HasSubstr("must be above zero"));
  EXPECT_THAT(error_in("arch,resolution\nB,160\n"), HasSubstr("itself or another column says 224"));
  EXPECT_THAT(error_in("arch,resolution\nA,0\n"), HasSubstr("resolution 0"));
  EXPECT_THAT(error_in("arch,hardware,latency_ms\nA,x,1\nA,,2\n"),
              HasSubstr("line 3: this latency_ms has no hardware"));
  EXPECT_THAT(error_in("arch,task,classes\nA,t,1 2\nA,t,1 3\n"), HasSubstr("has other classes"));
  EXPECT_THAT(error_in("arch,accuracy,accuracy\nA,1,2\n"), HasSubstr("two columns"));
}

TEST(Labels, HaveTheBoundsThatTheirNamesAndValuesImply) {
  const auto bounds = [](const std::string& name, const std::vector<double>& values) {
    const data::LabelSpec label = data::default_label(name).bounded_for(values);
    return std::pair(label.least, label.most);
  };
  constexpr double none = INFINITY;
  EXPECT_EQ(bounds("val_acc", {0.2, 1}), std::pair(0.0, 1.0));
  EXPECT_EQ(bounds("top1", {0.2, 71}), std::pair(0.0, 100.0));
  EXPECT_EQ(bounds("perplexity", {12, 30}), std::pair(0.0, none));
  EXPECT_EQ(bounds("neg_accuracy", {-0.7, -0.2}), std::pair(-none, none));
  EXPECT_EQ(bounds("loss", {0.2, 3}), std::pair(-none, none));
  EXPECT_EQ(bounds("score", {0.2, 0.9}), std::pair(-none, none));
}

TEST(Labels, KeepTheUnitOfTheirAccuracies) {
  EXPECT_THAT(labels_of("arch,accuracy\nA,0.75\nA,0.76\n").values[0], ElementsAre(0.75, 0.76));
  EXPECT_EQ(labels_of("arch,accuracy\nA,0.1\nA,76\n").values[0][0], 0.1);
}

TEST(Tasks, ResolvesClassesAndNamesWhatIsMissing) {
  const auto all = data::join_features({{"one", synthetic_features(2, 8)}, {"two", synthetic_features(3, 8)}});
  EXPECT_THAT(all.catalog.resolve("two", ""), ElementsAre(2, 3, 4));
  EXPECT_THAT(all.catalog.resolve("", "c2 one/c0"), ElementsAre(0, 4));
  EXPECT_THAT(error_of([&] { all.catalog.resolve("", "c0 c2"); }), HasSubstr("could be one/c0 or two/c0"));
  EXPECT_THAT(error_of([&] { all.catalog.resolve("", "c2 cat"); }), HasSubstr("\"cat\" has no features"));
  EXPECT_THAT(error_of([&] { all.catalog.resolve("", "c2"); }), HasSubstr("two classes or more"));
}

TEST(Tasks, NeverMixesExtractorsOrWidths) {
  data::ClassFeatures other = synthetic_features(2, 8);
  other.extractor.preprocessing = "cropped";
  const auto with = [](const data::ClassFeatures& second) {
    return error_of([&] { data::join_features({{"a", synthetic_features(2, 8)}, {"b", second}}); });
  };
  EXPECT_THAT(with(other), HasSubstr("cannot be mixed"));
  EXPECT_THAT(with(synthetic_features(2, 9)), HasSubstr("9 wide"));
  EXPECT_THAT(error_of([&] { other.add_class("none", {}, 8); }), HasSubstr("is empty"));
}

}  // namespace
}  // namespace archcast
