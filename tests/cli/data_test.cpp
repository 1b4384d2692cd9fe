#include "core/json.hpp"
#include "io/csv.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

TEST(Data, ImportKeepsRepeatsAndExportAveragesThem) {
  const Scratch scratch;
  const std::string source = scratch.write("t.csv", replace_all("Arch;Accuracy\nX;70,5\nX;71,5\n", "X", smallest_ofa));
  succeed({"data", "import", source, "-o", scratch / "s.h5"});
  const Json seen = succeed({"data", "inspect", scratch / "s.h5", "--json"}).json();
  EXPECT_EQ(seen["rows"], 2);
  EXPECT_EQ(seen["architectures"], 1);
  succeed({"data", "export", scratch / "s.h5", "-o", scratch / "e.csv"});
  EXPECT_EQ(read_file(scratch / "e.csv"),
            replace_all("arch,accuracy,source,repeats\nX,71,t.csv,2\n", "X", smallest_ofa));

  const std::string before = read_file(scratch / "s.h5");
  EXPECT_THAT(refused({"data", "import", scratch.write("bad.csv", "arch\n2-3-3\n"), "-o", scratch / "s.h5"}),
              HasSubstr("bad.csv, line 2"));
  EXPECT_TRUE(read_file(scratch / "s.h5") == before);
}

TEST(Measure, TimesNetworksRecordsTheMachineAndAddsToItsFile) {
  const Scratch scratch;
  const std::string out = scratch / "m.csv";
  const auto measure = [&](const char* count, const char* batch) {
    return Strings{"measure",    "networks", "-n",        count, "--resolution", "32,48",
                   "--repeats",  "3",        "--threads", "1",   "--batch",      batch,
                   "--hardware", "mine",     "-o",        out,   "--json"};
  };
  succeed(measure("2", "1"));
  const std::string first = read_file(out);
  EXPECT_EQ(succeed(measure("3", "1")).json()["measured"], 1);
  EXPECT_TRUE(read_file(out).starts_with(first));
  const data::Frame table = io::read_csv(out, {"arch"});
  EXPECT_GT(table.number(2, table.find("latency_ms")), 0);
  EXPECT_EQ(table.text(2, table.find("passes")), "3");
  EXPECT_THAT(table.text(2, table.find("library")), HasSubstr("LibTorch 2."));
  EXPECT_THAT(refused(measure("4", "2")), HasSubstr("another batch"));
  EXPECT_EQ(
      succeed({"measure", "networks", out, "--repeats", "1", "-o", scratch / "again.csv", "--json"}).json()["measured"],
      3);
}

TEST(CommandLine, AMistakeInTheArgumentsHasStatusTwo) {
  EXPECT_THAT(refused({}), HasSubstr("name a command"));
  EXPECT_THAT(refused({"predict", "run"}), HasSubstr("required"));
  EXPECT_THAT(refused({"train", "nowhere.yaml"}), HasSubstr("nowhere.yaml: cannot read"));
  EXPECT_THAT(succeed({"train", "--help"}).out, HasSubstr("Example"));
}

TEST(Fixtures, AScoreModelAndAStudyOfVersion1StillOpen) {
  const Scratch scratch;
  const std::string fixtures = source_path("tests/fixtures/v1");
  EXPECT_GT(
      succeed({"generate", fixtures + "/score.pt", "-n", "50", "-o", scratch / "out.csv", "--json"}).json()["validity"],
      0.9);
  scratch.write("study/study.json", read_file(fixtures + "/study.json"));
  EXPECT_THAT(succeed({"study", fixtures + "/study.yaml", "--out", scratch / "study"}).err,
              HasSubstr("2 of 2 fits are done"));
}

TEST(Compare, ReadsKernelLogsAsTheyAre) {
  if (public_data("cnnopt").empty()) GTEST_SKIP() << no_public_data;
  const Scratch scratch;
  succeed({"compare", public_data("cnnopt"), "--baseline", "ansor", "-o", scratch / "out.csv"});
  const data::Frame table = io::read_csv(scratch / "out.csv", {"layer"});
  const std::size_t row = position(table.texts(table.require("layer")), "res1").value() + 1;
  EXPECT_EQ(table.text(row, table.find("backend")), "cnnopt");
  EXPECT_NEAR(table.number(row, table.find("speedup")), 50144.0 / 44384, 1e-9);
}

}  // namespace
}  // namespace archcast
