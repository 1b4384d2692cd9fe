// The installed library, through its header alone.
#include <gmock/gmock.h>
#include <unistd.h>

#include <archcast/archcast.hpp>
#include <cmath>

namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const std::filesystem::path source_folder = ARCHCAST_SOURCE;
constexpr const char* chain_space = "{kind: chain, positions: 6, choices: [a, b]}";

/// The chains from `first` on in steps of `step`. Each b adds 2 ms at a `speed` of 1, and accuracy rises faster for
/// early ones.
archcast::Dataset chains(int first, int step, const std::string& hardware, double speed) {
  archcast::Dataset dataset{chain_space};
  for (int bits = first; bits < 64; bits += step) {
    archcast::Row row{"", {{"accuracy", 60}, {"latency_ms", 10 / speed}}, {.hardware = hardware}};
    for (int position = 0; position < 6; ++position) {
      const int is_b = bits >> position & 1;
      row.arch += std::string(position == 0 ? "" : "|") + (is_b == 1 ? "b" : "a");
      row.labels["accuracy"] += is_b * (6 - position);
      row.labels["latency_ms"] += is_b * 2 / speed;
    }
    dataset.rows.push_back(row);
  }
  return dataset;
}

TEST(Library, FitsAdaptsEvaluatesSearchesAndSaves) {
  const archcast::Predictor fitted = archcast::fit(chains(0, 3, "phone", 1));
  for (const archcast::Score& score : archcast::evaluate(fitted, chains(1, 3, "phone", 1))) {
    EXPECT_EQ(score.rows, 21);
    EXPECT_LT(score.mape, 3) << score.label;
  }

  archcast::Dataset timings = chains(0, 7, "board", 2);
  for (archcast::Row& row : timings.rows) row.labels.erase("accuracy");
  const auto file =
      std::filesystem::temp_directory_path() / ("archcast-" + std::to_string(::getpid()) + ".safetensors");
  archcast::adapt(fitted, timings).save(file);
  const archcast::Dataset again = chains(0, 7, "phone", 2);
  archcast::Dataset known{again.space};
  for (archcast::Row row : again.rows) {
    row.labels.erase("accuracy");
    known.rows.push_back(row);
  }
  EXPECT_THROW(archcast::adapt(fitted, known), std::runtime_error);
  const archcast::Predictor updated = archcast::adapt(fitted, known, {.update = true});
  EXPECT_NEAR(updated.predict({"b|a|b|a|a|a"}).front().at("latency_ms").value, 7, 0.3);
  archcast::Predictor adapted = archcast::load(file);
  std::filesystem::remove(file);
  EXPECT_NEAR(adapted.predict({"b|a|b|a|a|a"}, {.hardware = "board"}).front().at("latency_ms").value, 7, 0.3);

  const auto best = archcast::search(
      adapted, {.maximize = "accuracy", .limits = {{"latency_ms", 7.5}}, .context = {.hardware = "board"}, .count = 1});
  EXPECT_EQ(best.front().arch, "b|b|a|a|a|a");
}

TEST(Library, KeepsAnUnknownLabelApartByHardware) {
  archcast::Dataset dataset = chains(0, 3, "phone", 1);
  for (const archcast::Row& row : chains(0, 3, "board", 2).rows) dataset.rows.push_back(row);
  for (archcast::Row& row : dataset.rows) row.labels = {{"energy_mj", row.labels["latency_ms"]}};
  EXPECT_NEAR(archcast::fit(dataset).predict({"b|a|a|a|a|a"}, {.hardware = "board"}).front().at("energy_mj").value, 6,
              0.3);
}

TEST(Library, ReportsToItsCallerAndCanBeCancelled) {
  archcast::Dataset dataset = archcast::read_dataset(source_folder / "datasets/ofa-mbv3-cpu-repeat.csv");
  dataset.rows.resize(12);
  EXPECT_THAT([&] { archcast::fit(dataset, {}, {.cancelled = [] { return true; }}); },
              ThrowsMessage<std::runtime_error>("stopped"));

  std::string heard;
  const archcast::Runner runner{
      .on_warning = [&](const std::string& message) { heard += message; },
      .on_progress = [&](const std::string& stage, std::size_t /*done*/, std::size_t /*total*/) { heard += stage; }};
  archcast::fit(dataset).predict({dataset.rows.front().arch}, {.resolution = 999}, runner);
  EXPECT_THAT(heard, testing::AllOf(HasSubstr("it has resolution 999, and the rows had"), HasSubstr("predicting")));
}

TEST(Library, SaysWhatLiesOutsideAndSearchesThereOnlyIfAsked) {
  archcast::Dataset dataset = archcast::read_dataset(source_folder / "datasets/ofa-mbv3-cpu-repeat.csv");
  const archcast::Runner silent{.on_warning = nullptr};
  const archcast::Predictor predictor = archcast::fit(dataset, {}, silent);
  const archcast::Row& row = dataset.rows.front();
  EXPECT_THAT(predictor.outside({row.arch}, row.context).front(), testing::IsEmpty());
  EXPECT_THAT(predictor.outside({row.arch}, {.resolution = 999}).front(), testing::ElementsAre("latency_ms"));
  EXPECT_THAT(archcast::search(predictor, {.minimize = "latency_ms"}, silent).front().outside, testing::IsEmpty());
  EXPECT_THAT(archcast::search(predictor, {.minimize = "latency_ms", .explore = true}, silent).front().outside,
              testing::ElementsAre("latency_ms"));
  dataset.rows.front().context.resolution = 999;
  EXPECT_EQ(archcast::evaluate(predictor, dataset, silent).front().outside, 1);
}

TEST(Library, NamesTheRowOfABadLabelOrArchitecture) {
  archcast::Dataset dataset = chains(0, 3, "phone", 1);
  dataset.rows[2].labels["latency_ms"] = -1;
  EXPECT_THAT(
      [&] { archcast::fit(dataset); },
      ThrowsMessage<std::runtime_error>(HasSubstr(R"(row 3, column "latency_ms": latency_ms must be above zero)")));
  dataset.rows[1].arch = "a|c|a|a|a|a";
  EXPECT_THAT([&] { archcast::fit(dataset); }, ThrowsMessage<std::runtime_error>(HasSubstr("row 2: \"c\"")));
}

TEST(Library, OptimisesInBatchesUnderAMeasuredLimit) {
  std::map<std::string, std::map<std::string, double>> truth;
  for (const archcast::Row& row : chains(0, 1, "", 1).rows) truth[row.arch] = row.labels;
  archcast::Optimizer optimizer({.space = chain_space, .maximize = "accuracy", .limits = {{"latency_ms", 16}}});
  std::set<std::string> tried;
  for (int round = 0; round < 6; ++round) {
    std::vector<archcast::Row> rows = optimizer.ask(3);
    for (archcast::Row& row : rows) {
      EXPECT_TRUE(tried.insert(row.arch).second);
      if (!row.arch.ends_with("b|b")) row.labels = truth.at(row.arch);
    }
    optimizer.tell(rows);
  }
  EXPECT_EQ(optimizer.best().at(0).arch, "b|b|b|a|a|a");
  EXPECT_EQ(optimizer.best().at(0).labels, truth.at("b|b|b|a|a|a"));
  EXPECT_THAT([&] { optimizer.tell({{"a|a|a|a|a|a", {{"acuracy", 60}}}}); },
              ThrowsMessage<std::runtime_error>(HasSubstr(R"(did you mean "acuracy"?)")));
  EXPECT_EQ(optimizer.ask(100).size(), 64 - tried.size());
}

TEST(Library, StopsPoorTrialsEarly) {
  archcast::Optimizer optimizer({.space = chain_space, .minimize = "loss", .steps = 20});
  int steps = 0;
  for (int trial = 0; trial < 30; ++trial) {
    archcast::Row row = optimizer.ask().at(0);
    for (int step = 1; step <= 20; ++step, ++steps) {
      row.labels["loss"] = static_cast<double>(std::ranges::count(row.arch, 'a')) + (1.0 / step);
      if (!optimizer.report(row, step)) break;
    }
  }
  EXPECT_LT(steps, 30 * 20 / 2);
  EXPECT_EQ(optimizer.best().at(0).labels.at("loss"), 1.0 / 20);
}

}  // namespace
