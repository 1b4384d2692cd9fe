#include <cmath>

#include "core/error.hpp"
#include "io/csv.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

constexpr const char* chain = "{kind: chain, positions: 8, choices: [small, big, skip]}";

/// A chain on made-up hardware, for which a big block costs `big` ms and a small one 1 ms.
class Adapt : public testing::Test {
 protected:
  Adapt() {
    data::Frame known = measured(sample(100, 1), "a", 2);
    known.append(measured(sample(100, 2), "b", 8));
    io::write_csv(scratch / "known.csv", known);
    succeed(quick_train("latency", run_a, {"data.table=" + scratch / "known.csv", std::string("space=") + chain}));
  }

  static Strings sample(int count, std::uint64_t seed) {
    const space::SpacePtr space = space::make_space({"chain", 8, {"small", "big", "skip"}});
    Rng rng(seed);
    Strings archs(count);
    std::ranges::generate(archs, [&] { return space->format(space->sample(rng).choices); });
    return archs;
  }

  static data::Frame measured(const Strings& archs, const std::string& hardware, double big) {
    data::Frame table({"arch", "hardware", "latency_ms"});
    Rng rng(7);
    for (const std::string& arch : archs) {
      const auto blocks = split(arch, '|');
      const double time = 3 + std::ranges::count(blocks, "small") + (big * std::ranges::count(blocks, "big"));
      table.add_row({arch, hardware, format_number(time * (1 + (0.005 * rng.normal())))});
    }
    return table;
  }

  std::string file(const std::string& name, const data::Frame& table) const {
    return scratch.write(name, io::format_csv(table));
  }
  Json judge(const std::string& run, const std::string& hardware, double big) const {
    return succeed({"eval", run, file("test.csv", measured(sample(300, 9), hardware, big)), "--json"})
        .json()["labels"]["latency_ms"]["overall"]["model"];
  }

  const Scratch scratch;
  const std::string run_a = scratch / "a";
  const std::string run_b = scratch / "b";
};

TEST_F(Adapt, LearnsFromSuggestedRowsAndLeavesOldPredictionsAlone) {
  succeed({"suggest", run_a, "-n", "10", "-o", scratch / "picks.csv"});
  const Strings picks = io::read_csv(scratch / "picks.csv", {"arch"}).texts(0);
  const std::string rows = file("new.csv", measured(picks, "new", 7));
  const Json added = succeed({"adapt", run_a, rows, "--out", run_b, "--json"}).json()["adapted"][0];
  EXPECT_EQ(added["most_alike"], "b");
  EXPECT_LT(added["leave_one_out"]["mape"], 6);  // suggested rows are extremes, so each is hard to predict
  // The known hardware is itself predicted only to within some percent on those extremes.
  EXPECT_LT(judge(run_b, "new", 7)["mape"], 3);
  EXPECT_GT(judge(run_b, "new", 7)["coverage"], 0.75);
  EXPECT_EQ(judge(run_b, "a", 2), judge(run_a, "a", 2));
  EXPECT_EQ(succeed({"eval", run_b, "--json"}).json()["labels"], succeed({"eval", run_a, "--json"}).json()["labels"]);

  succeed({"suggest", run_b, "-n", "5", "--measured", rows, "-o", scratch / "more.csv"});
  const data::Frame more = io::read_csv(scratch / "more.csv", {"arch"});
  for (const std::string& arch : more.texts(0)) EXPECT_FALSE(position(picks, arch));

  // Updating the hardware that "new" builds on must not move it.
  const Strings update{"adapt", run_b + "/predictor.pt", file("b.csv", measured(sample(80, 3), "b", 4)), "--out",
                       scratch / "c"};
  EXPECT_THAT(refused(update), HasSubstr("add --update"));
  Strings allowed = update;
  allowed.emplace_back("--update");
  succeed(allowed);
  EXPECT_LT(judge(scratch / "c", "b", 4)["mape"], 1);
  EXPECT_EQ(judge(scratch / "c", "new", 7), judge(run_b, "new", 7));
  EXPECT_THAT(refused(allowed), HasSubstr("already holds"));
}

TEST_F(Adapt, NamesAnOutlierAndRefusesWhatCannotBeLearned) {
  data::Frame rows = measured(sample(10, 4), "new", 5);
  rows.set(3, 2, format_number(rows.number(3, 2) / 1000));
  EXPECT_THAT(succeed({"adapt", run_a, file("new.csv", rows), "--out", run_b}).err, HasSubstr("new.csv, line 5"));
  EXPECT_LT(judge(run_b, "new", 5)["mape"], 2);

  const auto adapt = [&](const data::Frame& table) {
    return Strings{"adapt", run_a, file("bad.csv", table), "--out", scratch / "c"};
  };
  EXPECT_THAT(refused(adapt(rows.select({0, 1}))), HasSubstr("too few rows"));
  rows.set_column("latency_ms", Strings(10, "4"));
  EXPECT_THAT(refused(adapt(rows)), HasSubstr("every label is 4"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "c"));
  EXPECT_THAT(succeed(adapt(measured(sample(12, 5), "odd", -0.3))).err, HasSubstr("no known hardware is like it"));

  EXPECT_THAT(refused({"measure", "networks", "-n", "1", "--space", run_a + "/config.yaml", "-o", scratch / "m.csv"}),
              HasSubstr("chain has no layers"));
  EXPECT_THAT(refused({"measure", "layers", "--space", chain, "-o", scratch / "m.csv"}),
              HasSubstr("chain has no layers"));
  EXPECT_EQ(succeed({"data", "import", scratch / "known.csv", "--space", chain, "-o", scratch / "s.h5", "--json"})
                .json()["kept"],
            200);
}

/// The fixtures hold made-up labels, and expected.csv what the version that wrote them predicted.
TEST(StoredFormats, OfVersion1StillOpen) {
  const Scratch scratch;
  const std::string fixtures = source_path("tests/fixtures/v1/");
  const Json store = succeed({"data", "inspect", fixtures + "store.h5", "--json"}).json();
  EXPECT_THAT((std::vector<int>{store["rows"], store["layers"]["rows"], store["features"]["classes"]}),
              ElementsAre(12, 2, 2));
  succeed({"measure", "ops", "--check", fixtures + "ops.h5"});

  const data::Frame expected = io::read_csv(fixtures + "expected.csv", {"arch"});
  const auto predicted = [&](const std::string& run) {
    succeed({"predict", run, fixtures + "expected.csv", "-o", scratch / "p.csv"});
    return numbers(io::read_csv(scratch / "p.csv", {"arch"}), "latency_ms_pred");
  };
  const std::vector<double> stored = predicted(fixtures + "run");
  for (std::size_t row = 0; row < expected.rows(); ++row)
    EXPECT_NEAR(stored[row] / numbers(expected, "latency_ms_pred")[row], 1, 1e-4);

  succeed({"eval", fixtures + "run"});
  std::filesystem::copy(fixtures + "run", scratch / "run");
  std::filesystem::remove(scratch / "run/predictor.pt");
  EXPECT_THAT(succeed({"train", fixtures + "config.yaml", "--out", scratch / "run", "--resume"}).err,
              HasSubstr("resuming the predictor at step 20"));
  // Resuming fits the head anew, with today's code, so its predictions need only agree with the old intervals.
  const std::vector<double> resumed = predicted(scratch / "run");
  EXPECT_THAT(resumed, testing::Pointwise(testing::Ge(), numbers(expected, "latency_ms_lo")));
  EXPECT_THAT(resumed, testing::Pointwise(testing::Le(), numbers(expected, "latency_ms_hi")));
}

/// The same run, with the model file of version 1 and the export of version 2.
TEST(StoredFormats, ModelFilesStillOpen) {
  const Scratch scratch;
  const std::string fixtures = source_path("tests/fixtures/v2/");
  const data::Frame expected = io::read_csv(fixtures + "expected.csv", {"arch"});
  for (const char* name : {"model.safetensors", "predictor.pt"}) {
    succeed({"predict", fixtures + name, fixtures + "expected.csv", "-o", scratch / "p.csv"});
    const data::Frame now = io::read_csv(scratch / "p.csv", {"arch"});
    for (const char* column : {"latency_ms_pred", "latency_ms_lo", "latency_ms_hi"}) {
      for (std::size_t row = 0; row < expected.rows(); ++row)
        EXPECT_NEAR(now.number(row, now.find(column)) / expected.number(row, expected.find(column)), 1, 1e-4);
    }
  }
}

TEST(StoredFormats, ModelFilesOfVersions2And3StillOpen) {
  const Scratch scratch;
  for (const char* folder : {"tests/fixtures/model_v2/", "tests/fixtures/model_v3/"}) {
    const std::string fixtures = source_path(folder);
    succeed({"predict", fixtures + "model.safetensors", fixtures + "expected.csv", "-o", scratch / "p.csv"});
    const data::Frame expected = io::read_csv(fixtures + "expected.csv", {"lr"});
    const data::Frame now = io::read_csv(scratch / "p.csv", {"lr"});
    ASSERT_EQ(now.rows(), expected.rows());
    for (const char* column : {"score_pred", "score_lo", "score_hi"}) {
      for (std::size_t row = 0; row < expected.rows(); ++row)
        EXPECT_NEAR(now.number(row, now.find(column)) / expected.number(row, expected.find(column)), 1, 1e-4);
    }
  }
}

}  // namespace
}  // namespace archcast
