#include "support/labelled.hpp"

namespace archcast {
namespace {

std::string timings_at(const std::vector<int>& batches) {
  std::string text = "arch,resolution,hardware,batch,latency_ms\n";
  for (const Subnet& row : subnets(30, 1)) {
    for (const int batch : batches) text += fmt::format("{},224,box,{},{}\n", row.arch, batch, batch * (1 + row.macs));
  }
  return text;
}

TEST(Conditions, ChooseTheOutputOrMarkTheRow) {
  const Scratch scratch;
  succeed(training_on(scratch, "both", timings_at({1, 4})));
  const data::Frame apart = table_from({"predict", scratch / "both", scratch / "both.csv"});
  for (std::size_t row = 0; row < 2; ++row)
    EXPECT_NEAR(numbers(apart, "latency_ms_pred")[row] / numbers(apart, "latency_ms")[row], 1, 0.03);
  const std::string bare = scratch.write("bare.csv", fmt::format("arch,hardware\n{},box\n", smallest_ofa));
  EXPECT_THAT(refused({"predict", scratch / "both", bare, "-o", "-"}), HasSubstr("box/batch=1 or box/batch=4"));
  succeed({"predict", scratch / "both", bare, "--hardware", "box/batch=4", "-o", "-"});

  succeed(training_on(scratch, "one", timings_at({1})));
  const data::Frame marked = table_from({"predict", scratch / "one", scratch / "both.csv"});
  EXPECT_EQ(numbers(marked, "latency_ms_outside")[0], 0);
  EXPECT_EQ(numbers(marked, "latency_ms_outside")[1], 1);
  EXPECT_GT(numbers(marked, "latency_ms_hi")[1], 3.9 * numbers(marked, "latency_ms_pred")[1]);
}

TEST(Conditions, AHiddenOneCanBeMappedOrIgnored) {
  const Scratch scratch;
  const std::string table =
      scratch.write("t.csv", fmt::format("arch,dataset,accuracy\n{0},a,90\n{0},b,60\n", smallest_ofa));
  EXPECT_THAT(refused({"data", "export", table, "-o", "-"}),
              AllOf(HasSubstr("--column task=dataset"), HasSubstr("--ignore dataset")));
  EXPECT_THAT(numbers(table_from({"data", "export", table, "--column", "task=dataset"}), "accuracy"),
              ElementsAre(90, 60));
  EXPECT_THAT(numbers(table_from({"data", "export", table, "--ignore", "dataset"}), "accuracy"), ElementsAre(75));
}

TEST(Conditions, ThatNoColumnExplainsAreWarnedOf) {
  const Scratch scratch;
  const auto warnings_for = [&](const std::string& csv) {
    return succeed({"data", "export", scratch.write("t.csv", csv), "-o", "-"}).err;
  };
  EXPECT_THAT(warnings_for(replace_all(timings_at({1, 4}), "batch", "note")),
              HasSubstr("most repeats of latency_ms disagree widely"));
  const std::string two_gpus =
      csv_of(subnets(10, 1), "gpu,latency_ms", [](const Subnet& row) { return row.macs > 2.8 ? "t4,9" : "v100,4"; });
  EXPECT_THAT(warnings_for(two_gpus), HasSubstr("--column hardware=gpu"));
}

TEST(Scale, OfARunAppliesToLaterTablesThatNeedIt) {
  const Scratch scratch;
  const auto table = [](double unit) {
    return csv_of(subnets(30, 1), "accuracy", [=](const Subnet& row) { return format_number(unit * (70 + row.macs)); });
  };
  succeed(training_on(scratch, "run", table(0.01), {"data.scale.accuracy=100"}));
  for (const double unit : {0.01, 1.0}) {
    const Json metrics = succeed({"eval", scratch / "run", scratch.write("t.csv", table(unit)), "--json"}).json();
    EXPECT_LT(metrics["labels"]["accuracy"]["overall"]["model"]["rmse"], 0.2);
  }
}

TEST(Init, StatesItsGuessesAndPrintsACommandThatCanBePasted) {
  const Scratch scratch;
  const std::string table = scratch.write(
      "t.csv", csv_of(subnets(30, 1), "Top-1 Error", [](const Subnet& row) { return format_number(30 - row.macs); }));
  const std::string config = scratch / "my config.yaml";
  EXPECT_THAT(succeed({"init", table, "-o", config}).out,
              AllOf(HasSubstr("Taken for the space: ofa-mbv3"), HasSubstr("train '" + config + "'")));
  succeed({"train", config, "--out", scratch / "run"});
  const data::Frame front =
      table_from({"search", scratch / "run", "--minimize", "macs", "--minimize", "top_1_error", "--budget", "300"});
  EXPECT_GT(numbers(front, "top_1_error_pred").front(), numbers(front, "top_1_error_pred").back());
}

TEST(Outputs, GetTheFormatOfTheirNameOrARefusal) {
  const Scratch scratch;
  const std::string table = scratch.write("t.csv", fmt::format("arch,accuracy\n{},70\n", smallest_ofa));
  for (const std::string name : {"o.onnx", "o.yaml", "o.xlsx"}) {
    EXPECT_THAT(refused({"predict", "models", table, "-o", scratch / name}), HasSubstr("end the name in .csv"));
    EXPECT_THAT(refused({"export", "models", "-o", scratch / name}), HasSubstr("writes TorchScript"));
    refused({"data", "export", table, "-o", scratch / name});
    refused({"data", "import", table, "-o", scratch / name});
    EXPECT_FALSE(std::filesystem::exists(scratch / name));
  }
  refused({"export", "models", "--format", "safetensors", "-o", scratch / "w.pt"});
  EXPECT_THAT(refused({"data", "import", table, "-o", "-"}), HasSubstr("cannot go to standard output"));
  succeed({"data", "export", table, "-o", scratch / "o.tsv"});
  EXPECT_THAT(read_file(scratch / "o.tsv"), testing::StartsWith("arch\taccuracy\n"));

  const Strings import{"data", "import", table, "-o", scratch / "s.h5"};
  EXPECT_THAT(succeed(import).out, Not(HasSubstr("replaces")));
  EXPECT_THAT(succeed(import).out, HasSubstr("replaces the store"));
}

TEST(Predict, ReportsOnlyTheLabelsThatItPredicted) {
  const Scratch scratch;
  const std::string table = scratch.write("t.csv", fmt::format("arch,resolution,older_pred\n{},32,1\n", smallest_ofa));
  EXPECT_EQ(succeed({"predict", "models", table, "-o", scratch / "p.csv", "--json"}).json()["labels"],
            Json::array({"latency_ms"}));
}

TEST(Mistakes, AreNamedForWhatTheyAre) {
  const Scratch scratch;
  const std::string fixtures = source_path("tests/fixtures/v1/");
  EXPECT_THAT(refused({"predict", fixtures + "run/checkpoint.pt", fixtures + "table.csv", "-o", "-"}),
              HasSubstr("this is a checkpoint"));
  EXPECT_THAT(refused({"train", fixtures + "config.yaml", "--set", "split={test:0.5}", "--out", scratch / "run"}),
              HasSubstr("needs a space after its colon"));
}

TEST(Compare, NeedsShapesOnlyForItsRates) {
  const Scratch scratch;
  scratch.write("logs/box-ansor-cnnopt.log",
                "res1\nMM,Ansor,CNNOpt\nDuration(ns),400,100\nres2\nMM,Ansor,CNNOpt\nDuration(ns),900,100\n");
  const data::Frame table = table_from({"compare", scratch / "logs", "--baseline", "ansor"});
  EXPECT_THAT(numbers(table, "speedup"), ElementsAre(1, 4, 1, 9));
  EXPECT_THAT(table.texts(table.require("baseline_gflops")), testing::Each(""));
}

}  // namespace
}  // namespace archcast
