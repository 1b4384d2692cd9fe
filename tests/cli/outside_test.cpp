#include <algorithm>
#include <cmath>

#include "support/labelled.hpp"

namespace archcast {
namespace {

using testing::Each;
using testing::Gt;
using testing::Le;
using testing::MatchesRegex;

/// Accuracy that levels off, with a little noise.
std::string accuracies(const std::vector<Subnet>& rows) {
  Rng rng(7);
  return csv_of(rows, "accuracy",
                [&](const Subnet& row) { return format_number(80 - (9 / row.macs) + (0.03 * rng.normal())); });
}

std::string latencies(const std::vector<Subnet>& rows, const std::string& hardware, double power) {
  Rng rng(7);
  return csv_of(rows, "hardware,latency_ms", [&](const Subnet& row) {
    return fmt::format("{},{}", hardware, (2 + (5 * std::pow(row.macs, power))) * (1 + (0.01 * rng.normal())));
  });
}

TEST(Outside, LargerNetworksAreMarkedAndCoveredAndLikeOnesAreNot) {
  const Scratch scratch;
  std::vector<Subnet> all = subnets(2000, 1);
  std::ranges::sort(all, {}, &Subnet::macs);
  std::vector<Subnet> small(all.begin(), all.begin() + 300);
  Rng(0).shuffle(small);
  succeed(training_on(scratch, "run", accuracies({small.begin(), small.begin() + 150})));

  const std::string large = scratch.write("large.csv", accuracies({all.end() - 100, all.end()}));
  const data::Frame beyond = table_from({"predict", scratch / "run", large});
  EXPECT_THAT(numbers(beyond, "accuracy_outside"), Each(1));
  EXPECT_GE(coverage_of(beyond, "accuracy"), 0.8);
  const Finished judged = succeed({"eval", scratch / "run", large, "--json"});
  EXPECT_EQ(judged.json()["labels"]["accuracy"]["overall"]["outside"], 100);
  EXPECT_THAT(judged.err, HasSubstr("100 of 100 rows lie outside"));

  const data::Frame like = table_from(
      {"predict", scratch / "run", scratch.write("like.csv", accuracies({small.begin() + 150, small.end()}))});
  EXPECT_LE(mean(numbers(like, "accuracy_outside")), 0.05);

  const Strings search{"search", scratch / "run", "--maximize", "accuracy"};
  const data::Frame inside = table_from(search);
  EXPECT_THAT(numbers(inside, "accuracy_outside"), Each(0));
  EXPECT_THAT(numbers(inside, "macs"), Each(Le(1.1e8 * all[300].macs)));
  EXPECT_THAT(
      numbers(table_from({"search", scratch / "run", "--maximize", "accuracy", "--explore"}), "accuracy_outside"),
      Each(1));
  EXPECT_THAT(refused({"search", scratch / "run", "--maximize", "accuracy", "--at-least", "macs=400M", "-o", "-"}),
              HasSubstr("--explore"));
}

TEST(Outside, AResolutionThatNeverVariedHasNoEffect) {
  const Scratch scratch;
  succeed(training_on(scratch, "run", accuracies(subnets(60, 1))));
  const std::string arch = subnets(1, 1).front().arch;
  const std::string sweep = scratch.write("sweep.csv", fmt::format("arch,resolution\n{0},128\n{0},192\n{0},\n", arch));
  const data::Frame table = table_from({"predict", scratch / "run", sweep});
  const auto predicted = numbers(table, "accuracy_pred");
  EXPECT_THAT(predicted, Each(predicted.back()));
  EXPECT_THAT(numbers(table, "resolution"), ElementsAre(128, 192, 224));
  EXPECT_THAT(numbers(table, "accuracy_outside"), ElementsAre(1, 1, 0));
  EXPECT_LT(numbers(table, "accuracy_lo").front(), predicted.back() - 8);
  EXPECT_THAT(succeed({"predict", scratch / "run", sweep, "-o", "-"}).err,
              AllOf(HasSubstr("resolution 224 is assumed for 1 row"), HasSubstr("the rows had only 224")));

  EXPECT_THAT(refused({"search", scratch / "run", "--maximize", "accuracy", "--resolution", "128", "-o", "-"}),
              HasSubstr("add --explore"));
  EXPECT_THAT(
      numbers(table_from({"search", scratch / "run", "--maximize", "accuracy", "--resolution", "128", "--explore"}),
              "accuracy_outside"),
      Each(1));
}

TEST(Outside, ANamedResolutionBeyondSeveralIsMarkedAndAPositiveLabelStaysPositive) {
  const Scratch scratch;
  std::vector<Subnet> rows = subnets(300, 1, 0);
  std::erase_if(rows, [](const Subnet& row) { return row.resolution < 192; });
  succeed(training_on(scratch, "run",
                      csv_of(rows, "energy_mj", [](const Subnet& row) { return format_number((20 * row.macs) - 18); }),
                      {"data.labels=[energy_mj]"}));
  const data::Frame table = table_from({"search", scratch / "run", "--minimize", "energy_mj", "--resolution", "96"});
  EXPECT_THAT(numbers(table, "energy_mj_outside"), Each(1));
  EXPECT_THAT(numbers(table, "energy_mj_lo"), Each(Gt(0)));
}

TEST(Outside, SearchAndSuggestKeepToTheChoicesSeenAtEachPosition) {
  const Scratch scratch;
  Rng rng(0);
  std::string table = "arch,accuracy\n";
  for (int row = 0; row < 60; ++row) {
    const std::array picks{rng.below(3), rng.below(3), rng.below(3), rng.below(3)};
    table += fmt::format("d{}|w{}|w{}|d{},{}\n", picks[0], picks[1], picks[2], picks[3],
                         60 + picks[0] + (picks[1] * picks[2]));
  }
  succeed(training_on(scratch, "run", table, {"space={kind: chain, positions: 4, choices: [d0, d1, d2, w0, w1, w2]}"}));
  const auto seen = MatchesRegex(R"(d.\|w.\|w.\|d.)");
  EXPECT_THAT(table_from({"search", scratch / "run", "--maximize", "accuracy", "-n", "30"}).texts(0), Each(seen));
  EXPECT_THAT(table_from({"suggest", scratch / "run", "-n", "10"}).texts(0), Each(seen));
  EXPECT_THAT(table_from({"suggest", scratch / "run", "-n", "10", "--explore"}).texts(0), Not(Each(seen)));
  EXPECT_THAT(succeed({"predict", scratch / "run", scratch.write("odd.csv", "arch\nw0|w0|w0|d0\n"), "-o", "-"}).err,
              HasSubstr("no row had w0 at position 1"));
}

TEST(Outside, RunsWithNoChoiceInCommonCannotBeSearchedInside) {
  const Scratch scratch;
  const std::string chain = "space={kind: chain, positions: 2, choices: [a, b, c, d, e, f, g]}";
  succeed(training_on(scratch, "first", "arch,accuracy\na|b,51\na|c,52\na|d,53\na|e,54\na|f,55\na|g,56\n",
                      {chain, "split.test=0"}));
  succeed(training_on(scratch, "second", "arch,latency_ms\nb|b,1\nb|c,2\nb|d,3\nb|e,4\nb|f,5\nb|g,6\n",
                      {chain, "split.test=0"}));
  EXPECT_THAT(refused({"search", scratch / "first", scratch / "second", "--maximize", "accuracy", "--limit",
                       "latency_ms=4", "-o", "-"}),
              HasSubstr("add --explore"));
}

TEST(Outside, AnAdaptedContextKeepsItsOwnRangeAndClaimsNoCoverage) {
  const Scratch scratch;
  succeed(training_on(scratch, "run", latencies(subnets(100, 1, 0), "old", 1)));
  const Finished adapted =
      succeed({"adapt", scratch / "run", scratch.write("new.csv", latencies(subnets(10, 2), "new", 0.5)), "--out",
               scratch / "adapted"});
  EXPECT_THAT(adapted.out, Not(HasSubstr("cover")));

  const std::string smaller = scratch.write("small.csv", latencies(subnets(50, 3, 160), "new", 0.5));
  const data::Frame table = table_from({"predict", scratch / "adapted", smaller});
  EXPECT_THAT(numbers(table, "latency_ms_outside"), Each(1));
  EXPECT_GE(coverage_of(table, "latency_ms"), 0.8);
  EXPECT_LE(
      mean(numbers(table_from({"predict", scratch / "adapted", smaller, "--hardware", "old"}), "latency_ms_outside")),
      0.05);
}

TEST(Verdict, AModelOfNoiseSaysSoWhereverItIsUsed) {
  const Scratch scratch;
  Rng rng(0);
  const std::string noise =
      csv_of(subnets(150, 1), "accuracy", [&](const Subnet&) { return format_number(75 + rng.normal()); });
  const auto nothing = HasSubstr("has learned nothing");
  EXPECT_THAT(succeed(training_on(scratch, "run", noise)).err, nothing);
  EXPECT_THAT(succeed(training_on(scratch, "untested", noise, {"split.test=0"})).err, nothing);
  EXPECT_THAT(read_file(scratch / "run/report.html"), nothing);
  EXPECT_THAT(succeed({"predict", scratch / "run/model.safetensors", scratch / "run.csv", "-o", "-"}).err, nothing);
  EXPECT_THAT(succeed({"search", scratch / "run", "--maximize", "accuracy", "--budget", "50", "-o", "-"}).err, nothing);
  EXPECT_THAT(succeed(training_on(scratch, "good", accuracies(subnets(150, 1)))).err, Not(HasSubstr("the model of")));
}

TEST(Verdict, AModelThatABaselineMatchesSaysSo) {
  const Scratch scratch;
  Rng rng(0);
  const std::string line = csv_of(subnets(400, 1), "accuracy", [&](const Subnet& row) {
    return format_number(70 + std::log(row.macs) + (0.1 * rng.normal()));
  });
  EXPECT_THAT(succeed(training_on(scratch, "run", line, {"split.train=30"})).err,
              HasSubstr("no better than its baselines"));
}

TEST(FailedLabels, ThatAreATimeLimitAreWarnedOf) {
  const Scratch scratch;
  const std::string capped = csv_of(subnets(60, 1), "latency_ms",
                                    [](const Subnet& row) { return format_number(std::min(4 * row.macs, 12.0)); });
  EXPECT_THAT(succeed(training_on(scratch, "run", capped)).err, HasSubstr("the same, largest latency_ms, 12"));
}

TEST(FailedLabels, AreNamedAndLeaveTheIntervalsAsTheyWere) {
  const Scratch scratch;
  const std::vector<Subnet> rows = subnets(120, 1, 0);
  data::Frame table = table_of(latencies(rows, "cpu", 1));
  succeed(training_on(scratch, "clean", io::format_csv(table), {"split.test=0"}));
  for (std::size_t row = 0; row < table.rows(); row += 20) table.set(row, table.require("latency_ms"), "9999");
  EXPECT_THAT(succeed(training_on(scratch, "failed", io::format_csv(table), {"split.test=0"})).err,
              AllOf(HasSubstr("in 6 rows"), HasSubstr("failed.csv, line 22: 9999")));

  const std::string others = scratch.write("others.csv", latencies(subnets(100, 2, 0), "cpu", 1));
  const auto width_of = [&](const std::string& run) {
    const data::Frame predicted = table_from({"predict", scratch / run, others});
    return mean(numbers(predicted, "latency_ms_hi")) - mean(numbers(predicted, "latency_ms_lo"));
  };
  EXPECT_LT(width_of("failed"), 1.2 * width_of("clean"));
  EXPECT_THAT(succeed(training_on(scratch, "kept", io::format_csv(table), {"data.keep_failed=true"})).err,
              Not(HasSubstr("failed runs")));
}

}  // namespace
}  // namespace archcast
