#include <sys/wait.h>

#include <filesystem>

#include "core/error.hpp"
#include "data/label_table.hpp"
#include "data/layer_table.hpp"
#include "graph/builder.hpp"
#include "io/csv.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

namespace fs = std::filesystem;

/// The program in a folder with no neural library beside it, which is all that the light build is.
class LightBuild : public testing::Test {
 protected:
  LightBuild() {
    fs::create_directories(scratch / "bin");
    fs::copy_file(ARCHCAST_BINARY, scratch / "bin/archcast");
    fs::copy_file(Path(ARCHCAST_BINARY).replace_filename("libarchcast_onnx.so"), scratch / "bin/libarchcast_onnx.so");
    const data::Frame table = synthetic_table(*space::make_space({"nb201"}), 30);
    io::write_csv(scratch / "t.csv", table);
    data::Frame tablet = table.select({0, 2, 4, 6, 8});
    tablet.fill_column("hardware", "tablet");
    io::write_csv(scratch / "tablet.csv", tablet);
    scratch.write("c.yaml", "{space: nb201, data: {table: t.csv}}");
  }

  /// Runs a shell command in that folder. Its standard output and error both go to `out`.
  Finished shell(const std::string& command) const {
    const std::string line = fmt::format("cd '{}' && ({}) >log 2>&1", scratch / "", command);
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    return {WEXITSTATUS(status), read_file(scratch / "log")};
  }

  Scratch scratch;
};

TEST_F(LightBuild, DoesEverythingForAModelWithNoNetwork) {
  EXPECT_THAT(shell("ldd bin/archcast").out, AllOf(HasSubstr("libc.so"), Not(HasSubstr("torch"))));
  EXPECT_THAT(shell("bin/archcast --version").out, HasSubstr("light build"));
  for (const char* command :
       {"train c.yaml --out run", "eval run", "suggest run -n 2 -o picks.csv", "adapt run tablet.csv --out adapted",
        "export adapted -o weights.safetensors", "predict weights.safetensors picks.csv --hardware tablet -o out.csv",
        "search adapted/model.safetensors --maximize accuracy --limit macs=100M --hardware tablet -n 2 -o best.csv"}) {
    const Finished done = shell(std::string("bin/archcast ") + command);
    ASSERT_EQ(done.status, 0) << command << '\n' << done.out;
  }
  EXPECT_FALSE(fs::exists(scratch / "run/predictor.pt"));
  const data::Frame predicted = io::read_csv(scratch / "out.csv", {"arch"});
  EXPECT_GT(predicted.number(1, predicted.find("latency_ms_pred")), 0);
}

TEST_F(LightBuild, LearnsLatencyFromLayersAndCarriesItToOtherHardware) {
  const space::SpacePtr space = space::make_space({});
  Rng rng(0);
  Strings headers = data::layer_columns();
  headers.insert(headers.end(), {"hardware", "latency_ms"});
  data::Frame layers(headers);
  const auto time_of = [](const graph::Layer& layer) {
    return 0.01 + (layer.macs() / (layer.depthwise() ? 5e6 : 2e7));
  };
  std::vector<space::Architecture> networks;
  std::vector<double> sums;
  while (networks.size() < 12) {
    double& sum = sums.emplace_back();
    for (const graph::Layer& layer :
         graph::deployed_layers(space->build_graph(networks.emplace_back(space->sample(rng))), 1)) {
      Cells cells = data::layer_cells(layer);
      cells.insert(cells.end(), {"chip", time_of(layer)});
      if (networks.size() <= 4) layers.add_row(cells);
      sum += time_of(layer);
    }
  }
  io::write_csv(scratch / "layers.csv", layers);
  data::Frame wholes = data::architecture_table(*space, networks);
  for (double& sum : sums) sum *= 3;
  wholes.set_column("latency_ms", sums);
  io::write_csv(scratch / "networks.csv", wholes);
  io::write_csv(scratch / "slow.csv", wholes.select({0, 1, 2, 3, 4, 5}));
  scratch.write("layers.yaml", "data: {layers: layers.csv}");
  for (const char* command : {"train layers.yaml --out run", "predict run layers.csv -o each.csv",
                              "adapt run slow.csv --out both", "predict both networks.csv --hardware chip -o chip.csv",
                              "predict both networks.csv --hardware slow -o three.csv"}) {
    const Finished done = shell(std::string("bin/archcast ") + command);
    ASSERT_EQ(done.status, 0) << command << '\n' << done.out;
  }
  const auto median_error = [&](const char* file, double factor) {
    const data::Frame table = io::read_csv(scratch / file, {"latency_ms"});
    std::vector<double> errors;
    for (std::size_t row = 0; row < table.rows(); ++row)
      errors.push_back(std::abs(
          (factor * table.number(row, table.find("latency_ms_pred")) / table.number(row, table.find("latency_ms"))) -
          1));
    return quantile(errors, 0.5);
  };
  EXPECT_LT(median_error("each.csv", 1), 0.05);
  EXPECT_LT(median_error("chip.csv", 3), 0.15);
  EXPECT_LT(median_error("three.csv", 1), 0.05);
}

TEST_F(LightBuild, RunsThePretrainedModels) {
  const std::string models = source_path("models/");
  for (const std::string& command :
       {fmt::format("search '{}ofa-imagenet.safetensors' --maximize accuracy --budget 200 -o best.csv", models),
        fmt::format("export '{}onnx-latency.safetensors' -o copy.safetensors", models)}) {
    const Finished finished = shell("bin/archcast " + command);
    EXPECT_EQ(finished.status, 0) << finished.out;
  }
}

TEST_F(LightBuild, SaysWhatNeedsTheFullOneAndWritesNothing) {
  for (const std::string& command :
       Strings{"train c.yaml --set model.encoder.layers=1 --out out",
               "train c.yaml --set 'models=[predictor, score]' --out out", "train c.yaml --device cuda --out out",
               "measure networks -n 1 -o out", fmt::format("predict '{}' t.csv -o out", source_path("models"))}) {
    const Finished done = shell("bin/archcast " + command);
    EXPECT_EQ(done.status, 2) << command;
    EXPECT_THAT(done.out, HasSubstr("this is the light build")) << command;
    EXPECT_FALSE(fs::exists(scratch / "out")) << command;
  }
}

}  // namespace

}  // namespace archcast
