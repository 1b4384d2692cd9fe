#include <csignal>
#include <thread>

#include "core/error.hpp"
#include "io/csv.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

namespace fs = std::filesystem;

class Train : public testing::Test {
 protected:
  Train() { io::write_csv(table, synthetic_table(*space::make_space({}), 120)); }

  Strings command(const Strings& settings = {}, const Strings& more = {}, const std::string& name = "run") const {
    Strings all{"data.table=" + table, "data.labels=[accuracy, latency_ms]"};
    all.insert(all.end(), settings.begin(), settings.end());
    return quick_train("accuracy", scratch / name, all, more);
  }

  const Scratch scratch;
  const std::string table = scratch / "t.csv";
  const std::string folder = scratch / "run";
};

TEST_F(Train, LearnsBothLabelsAndItsRunStandsAlone) {
  const Json metrics = succeed(command({}, {"--json"})).json();
  for (const char* label : {"accuracy", "latency_ms"}) {
    const Json& overall = metrics["labels"][label]["overall"];
    EXPECT_LT(overall["model"]["mape"], 1) << label;
    EXPECT_LT(overall["model"]["mape"], overall["baselines"]["ridge"]["mape"]) << label;
  }
  EXPECT_THAT(read_file(folder + "/report.html"), HasSubstr("Predicted against measured"));

  const data::Frame source = io::read_csv(table, {"arch"});
  succeed({"export", folder, "-o", scratch / "m.pt"});
  succeed({"predict", scratch / "m.pt", table, "-o", scratch / "p.csv"});
  const data::Frame predicted = io::read_csv(scratch / "p.csv", {"arch"});
  ASSERT_EQ(predicted.texts(0), source.texts(0));
  for (std::size_t row = 0; row < source.rows(); ++row) {
    const auto value = [&](const char* name) { return predicted.number(row, predicted.require(name)); };
    EXPECT_NEAR(value("latency_ms_pred") / value("latency_ms"), 1, 0.1);
    EXPECT_TRUE(value("accuracy_lo") < value("accuracy_pred") && value("accuracy_pred") < value("accuracy_hi"));
  }
  EXPECT_THAT(succeed({"eval", folder, table}).err, HasSubstr("not held out"));
  EXPECT_THAT(refused({"predict", folder, table, "-o", scratch / "q.csv", "--hardware", "tv"}),
              HasSubstr("board or phone"));
  EXPECT_THAT(refused({"predict", folder, table, "-o", table}), HasSubstr("also an input"));
  EXPECT_THAT(
      refused({"predict", scratch.write("cut.pt", read_file(scratch / "m.pt", 9000)), table, "-o", scratch / "q.csv"}),
      HasSubstr("cut short"));
  fs::remove(table);
  EXPECT_EQ(succeed({"eval", folder, "--json"}).json()["labels"], metrics["labels"]);
}

TEST_F(Train, TestLabelsDoNotReachTheModel) {
  succeed(command({}, {"--device", "cpu"}));
  data::Frame split = io::read_csv(folder + "/split.csv", {"arch"});
  for (std::size_t row = 0; row < split.rows(); ++row) {
    if (split.text(row, split.find("split")) == "test") split.set(row, split.require("latency_ms"), "999");
  }
  io::write_csv(table, split);
  succeed(command({}, {"--device", "cpu"}, "again"));
  for (const char* name : {"run", "again"}) succeed({"predict", scratch / name, table, "-o", scratch / name + ".csv"});
  EXPECT_EQ(read_file(scratch / "run.csv"), read_file(scratch / "again.csv"));
}

TEST_F(Train, ASignalSavesAndResumeFinishesTheSame) {
  const Strings longer{"model.network=always", "train.steps=400", "train.patience=0"};
  succeed(command(longer, {"--device", "cpu"}, "whole"));
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::string name = std::to_string(signal);
    const Process process(command(longer, {"--device", "cpu"}, name));
    for (int tries = 0; tries < 6000 && !fs::exists(scratch / name + "/checkpoint.pt"); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    process.signal(signal);
    const Finished stopped = process.wait();
    EXPECT_EQ(stopped.status, 1);
    EXPECT_THAT(stopped.err, HasSubstr("--resume"));
    succeed(command(longer, {"--device", "cpu", "--resume"}, name));
    EXPECT_EQ(read_file(scratch / name + "/metrics.json"), read_file(scratch / "whole/metrics.json"));
  }
}

TEST_F(Train, BadInputLeavesAnExistingRunUntouched) {
  succeed(command());
  const auto snapshot = [&] {
    std::map<Path, std::string> files;
    for (const Path& file : list_folder(folder)) files[file] = read_file(file);
    return files;
  };
  const auto before = snapshot();
  EXPECT_THAT(refused(command()), HasSubstr("already holds a run"));
  EXPECT_THAT(refused(command({"seed=3"}, {"--resume"})), HasSubstr("another run, whose seed is 0"));
  EXPECT_THAT(refused(command({"train.step=1", "modle.hidden=2"}, {"--resume"})),
              AllOf(HasSubstr("\"train.steps\"?"), HasSubstr("\"model\"?")));
  EXPECT_THAT(refused(command({}, {"--device", "cuda:99", "--resume"})), HasSubstr("use --device cpu"));
  io::write_csv(table, synthetic_table(*space::make_space({}), 120, 2));
  EXPECT_THAT(refused(command({}, {"--resume"})), HasSubstr("fingerprint of the rows"));
  io::write_csv(table, synthetic_table(*space::make_space({}), 4));
  EXPECT_THAT(refused(command({}, {}, "new")), HasSubstr("too few rows"));
  EXPECT_FALSE(fs::exists(scratch / "new"));
  EXPECT_TRUE(before == snapshot());
}

TEST_F(Train, ADivergedRunGoesOnWithALowerRate) {
  EXPECT_THAT(refused(command({"model.network=always", "train.learning_rate=1e9"})), HasSubstr("diverged"));
  EXPECT_FALSE(fs::exists(folder + "/predictor.pt"));
  succeed(command({"model.network=always"}, {"--resume"}));
}

TEST_F(Train, TrainsItsNetworkOnlyIfAskedToWhenRowsAreFew) {
  succeed(command());
  EXPECT_FALSE(fs::exists(folder + "/checkpoint.pt"));
  succeed({"train", folder + "/config.yaml", "--out", scratch / "again"});
  EXPECT_EQ(read_file(scratch / "again/model.safetensors"), read_file(folder + "/model.safetensors"));

  succeed(command({"model.encoder.layers=1"}, {}, "asked"));
  EXPECT_THAT(read_file(scratch / "asked/report.html"), HasSubstr("Learning curve"));
}

TEST_F(Train, AFlippedBitInEitherFormatIsRefused) {
  succeed(command());
  for (const std::string& file :
       {folder + "/model.safetensors", folder + "/predictor.pt", source_path("models/predictor.pt")}) {
    std::string bytes = read_file(file);
    bytes[bytes.size() / 2] ^= 4;
    const std::string damaged = scratch.write(Path(file).filename(), bytes);
    EXPECT_THAT(refused({"predict", damaged, table, "-o", scratch / "p.csv"}),
                AllOf(HasSubstr(damaged), HasSubstr("checksum")));
  }
}

TEST_F(Train, ReportsNothingAsHeldOutWhenEveryRowIsForTraining) {
  data::Frame all = io::read_csv(table, {"arch"});
  all.fill_column("split", "train");
  io::write_csv(table, all);
  EXPECT_TRUE(succeed(command({}, {"--json"})).json()["labels"].empty());
  EXPECT_EQ(succeed({"export", folder, "-o", scratch / "m.pt", "--json"}).json()["heads"][0]["rows"], 120);
  EXPECT_THAT(refused({"eval", folder}), HasSubstr("held no rows out"));
}

TEST_F(Train, TakesALabelAndColumnsThatTheConfigNames) {
  scratch.write("t.csv", replace_all(replace_all(read_file(table), "latency_ms", "Energy (mJ)"), "arch,", "Net,"));
  const Json metrics =
      succeed(command({"data.columns.arch=Net", "data.labels={energy_mj: {per: hardware, transform: log}}",
                       "split={by: hardware, held_out: board}"},
                      {"--json"}))
          .json();
  EXPECT_GT(metrics["labels"]["energy_mj"]["groups"]["board"]["model"]["spearman"], 0.3);
  EXPECT_THAT(succeed({"predict", folder, table, "-o", scratch / "p.csv", "--hardware", "phone"}).out,
              HasSubstr("energy_mj"));
}

TEST(Quickstart, BeatsItsBaselinesAndEndsWithASearchThatRuns) {
  const Scratch scratch;
  const std::string printed = succeed({"train", "configs/quickstart.yaml", "--out", scratch / "run", "--set",
                                       "train.steps=300", "--set", "score.train.steps=100"})
                                  .out;
  const Json metrics = Json::parse(read_file(scratch / "run/metrics.json"));
  const auto error = [&](const char* label, const char* baseline) {
    const Json& overall = metrics["labels"][label]["overall"];
    return overall["model"]["rmse"].get<double>() / overall["baselines"][baseline]["rmse"].get<double>();
  };
  EXPECT_LT(error("accuracy", "classes_macs"), 0.7);
  EXPECT_LT(error("latency_ms", "macs"), 1);
  const std::string search = replace_all(printed.substr(printed.rfind(" search ")), "best.csv", scratch / "best.csv");
  EXPECT_EQ(std::system((ARCHCAST_BINARY + search).c_str()), 0);  // NOLINT(bugprone-command-processor)
}

TEST(Models, PredictAndSearchTakeThemDirectly) {
  const Scratch scratch;
  const std::string task = "apple orange pear sweet_pepper tulip";
  succeed({"search", "models/predictor.pt", "models/score.pt", "--maximize", "accuracy", "--task", task, "--budget",
           "200", "-n", "3", "-o", scratch / "best.csv"});
  succeed({"predict", "models", scratch / "best.csv", "--task", task, "-o", scratch / "again.csv"});
  const data::Frame best = io::read_csv(scratch / "best.csv", {"arch"});
  const data::Frame again = io::read_csv(scratch / "again.csv", {"arch"});
  for (const char* column : {"accuracy_pred", "latency_ms_hi"})
    EXPECT_NEAR(again.number(2, again.find(column)), best.number(2, best.find(column)), 1e-3);
}

TEST(Init, WritesAConfigThatTrainsAndReplacesNothing) {
  const Scratch scratch;
  std::string table = "Arch;Energy (mJ)\n";
  for (int row = 0; row < 27; ++row) table += fmt::format("a{}|no|b{};{}\n", row % 5, row / 5, row);
  const Strings init{"init", scratch.write("my: data/rows.csv", table), "-o", scratch / "configs/mine.yaml"};
  succeed(init);
  const Json result =
      succeed({"train", scratch / "configs/mine.yaml", "--set", "train.steps=5", "--out", scratch / "run", "--json"})
          .json();
  EXPECT_TRUE(result["labels"].contains("energy_mj"));
  EXPECT_THAT(refused(init), HasSubstr("exists already"));
}

}  // namespace
}  // namespace archcast
