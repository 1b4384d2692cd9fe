#include <csignal>
#include <thread>

#include "data/layer_table.hpp"
#include "io/csv.hpp"
#include "space/registry.hpp"
#include "space/variable.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

/// Made-up hardware: a layer takes 0.01 ms and 1 ms for 20 million MACs, and a network 0.8 times the sum and 2 ms.
class Layers : public testing::Test {
 protected:
  Layers() {
    Strings headers = data::layer_columns();
    headers.insert(headers.end(), {"network", "hardware", "latency_ms", "power_w"});
    data::Frame layer_rows(headers);
    data::Frame network_rows({"network", "arch", "resolution", "hardware", "latency_ms"});
    const space::SpacePtr space = space::make_space({});
    Rng rng(1);
    for (int network = 0; network < 40; ++network) {
      const space::Architecture architecture = space->sample(rng);
      double sum = 0;
      for (const graph::Layer& layer : graph::deployed_layers(space->build_graph(architecture), 1)) {
        const double time = 0.01 + (layer.macs() / 2e7);
        Cells cells = data::layer_cells(layer);
        cells.insert(cells.end(),
                     {std::to_string(network), "chip", format_number(time), layer.depthwise() ? "2" : "3"});
        layer_rows.add_row(cells);
        sum += time;
      }
      network_rows.add_row({std::to_string(network), space->format(architecture.choices),
                            format_number(architecture.numbers.front()), "chip", format_number((0.8 * sum) + 2)});
    }
    io::write_csv(layers, layer_rows);
    io::write_csv(archs, network_rows);
    network_rows.remove_column(1);
    io::write_csv(networks, network_rows);
  }

  Json train(const Strings& settings) const {
    return succeed(quick_train("layers", scratch / "run", settings, {"--json"})).json();
  }
  data::Frame predict(const std::string& table, const std::string& flag = "--json") const {
    succeed({"predict", scratch / "run", table, "-o", scratch / "p.csv", flag});
    return io::read_csv(scratch / "p.csv", {"hardware"});
  }
  static double mape(const Json& section, const char* label = "latency_ms") {
    return section[label]["overall"]["model"]["mape"];
  }

  const Scratch scratch;
  const std::string layers = scratch / "layers.csv";
  const std::string networks = scratch / "networks.csv";
  const std::string archs = scratch / "archs.csv";
};

TEST_F(Layers, LearnsLayersPowerAndTheGraphLevelTerm) {
  const Json metrics = train({"data.layers=" + layers, "data.networks=" + networks});
  EXPECT_LT(mape(metrics["unseen_layers"]), 5);
  EXPECT_LT(mape(metrics["layers"], "power_w"), 3);
  EXPECT_LT(mape(metrics["networks"]), 1);
  EXPECT_GT(metrics["networks"]["latency_ms"]["overall"]["baselines"]["sum"]["mape"], 2);
  EXPECT_EQ(succeed({"eval", scratch / "run", "--json"}).json()["networks"], metrics["networks"]);

  // An architecture, its breakdown and its layer table are three ways to the same layers.
  const data::Frame whole = predict(archs);
  const data::Frame summed = predict(layers, "--per-network");
  const data::Frame breakdown = predict(archs, "--per-layer");
  ASSERT_EQ(summed.rows(), 40);
  for (std::size_t row = 0; row < 40; ++row) {
    EXPECT_NEAR(whole.number(row, whole.find("latency_ms_pred")), summed.number(row, summed.find("latency_ms_pred")),
                1e-3);
  }
  EXPECT_NEAR(breakdown.number(0, breakdown.find("latency_ms_pred")) / breakdown.number(0, breakdown.find("share")),
              summed.number(0, summed.find("layer_sum_ms")), 1e-3);

  const std::string huge = scratch.write("huge.csv", "op,in_h,in_c,out_c,kernel\nconv2d,900,64,64,3\n");
  EXPECT_THAT(succeed({"predict", scratch / "run", huge, "-o", scratch / "p.csv"}).err,
              HasSubstr("line 2: a layer here lies outside"));
  EXPECT_THAT(refused({"predict", scratch / "run", huge, "--hardware", "gpu", "-o", scratch / "p.csv"}),
              HasSubstr("knows chip"));
}

TEST_F(Layers, LearnsFromArchitecturesAlone) {
  EXPECT_LT(mape(train({"data.layers=null", "data.table=" + archs})["labels"]), 5);
}

TEST_F(Layers, LearnsAccuracyBesideLayers) {
  data::Frame table = synthetic_table(*space::make_space({}), 60);
  table.remove_column(table.require("latency_ms"));
  io::write_csv(archs, table);
  const Json metrics = train({"data.layers=" + layers, "data.table=" + archs});
  EXPECT_LT(mape(metrics["labels"], "accuracy"), 1);
  EXPECT_THAT(succeed({"predict", scratch / "run", archs, "--hardware", "chip", "-o", scratch / "p.csv"}).out,
              HasSubstr("accuracy and latency_ms"));
}

TEST_F(Layers, MergingIsIdempotentAndAFailedOneChangesNothing) {
  const Strings merge{"data", "merge", layers, networks, "-o", scratch / "all.h5", "--json"};
  const Json first = succeed(merge).json();
  EXPECT_EQ(first["added"], io::read_csv(layers, {"op"}).rows() + 40);
  EXPECT_EQ(succeed(merge).json()["added"], 0);
  EXPECT_EQ(succeed({"data", "merge", scratch / "all.h5", scratch / "all.h5", "-o", scratch / "again.h5", "--json"})
                .json()["kept"],
            first["kept"]);

  const std::string before = read_file(scratch / "all.h5");
  const std::string odd =
      scratch.write("odd.csv", "hardware,op,in_c,out_c,latency_ms\nchip,dense,0,1,1\nchip,dense,900,900,0.00001\n");
  EXPECT_THAT(refused({"data", "merge", odd, "-o", scratch / "all.h5"}), HasSubstr("odd.csv, line 2"));
  EXPECT_TRUE(read_file(scratch / "all.h5") == before);
  const Json skipped = succeed({"data", "merge", odd, "-o", scratch / "all.h5", "--skip-broken", "--json"}).json();
  EXPECT_EQ(skipped["left_out"]["broken"], 1);
  EXPECT_THAT(dump(skipped["suspicious"]), HasSubstr("odd.csv, line 3"));
}

TEST(Blocks, GiveTheNote10SumsOfTheReference) {
  if (public_data("ofa-note10").empty() || public_data("reference").empty()) GTEST_SKIP() << no_public_data;
  const Scratch scratch;
  succeed(
      quick_train("layers", scratch / "run", {"data.layers=" + public_data("ofa-note10").string(), "split.test=0"}));
  const Json metrics = succeed({"eval", scratch / "run", public_data("reference/ofa_costs.csv"), "--column",
                                "latency_ms=note10_ms", "--json"})
                           .json();
  EXPECT_LT(metrics["labels"]["latency_ms"]["overall"]["model"]["max_error"], 1e-3);
}

TEST(MeasureLayers, StopsAtASignalAndMeasuresTheRestLater) {
  const Scratch scratch;
  const Strings command{"measure",   "layers", "--resolution", "32,36,40,48,64", "--repeats", "1",
                        "--threads", "1",      "-o",           scratch / "l.h5", "--json"};
  const Process process(command);
  for (int tries = 0; tries < 12000 && !std::filesystem::exists(scratch / "l.h5"); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  process.signal(SIGTERM);
  process.wait();
  const Json rest = succeed(command).json();
  EXPECT_GE(rest["known"], 500);
  const Json conv =
      succeed({"data", "inspect", scratch / "l.h5", "--json"}).json()["layers"]["hardware"].front()["conv2d"];
  EXPECT_EQ(conv["rows"], conv["distinct"]);
  EXPECT_GT(conv["memory_mb"], 0);
}

}  // namespace
}  // namespace archcast
