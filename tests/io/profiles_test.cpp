#include "data/layer_table.hpp"
#include "data/profile.hpp"
#include "io/sources.hpp"
#include "space/choice_layers.hpp"
#include "space/ofa/ofa.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

std::string described(const data::Measurement& row) {
  return join(texts_of(data::layer_cells(row.layers.front())), " ");
}

TEST(TvmProfile, TrustsTheRecordAndUndoesItsQuirks) {
  const Scratch scratch;
  scratch.write("d/gpu/test_set/avg_pool2d/a.json",
                R"({"workload": "max_pool2d", "pool_size": [2, 2], "strides": [2, 2], "padding": "same",
      "input shape": [null, 108, 23, 16], "batch_size": 4, "time": 1.5, "power": -1, "memory": 0.5, "data layout": "NHWC"})");
  const std::string conv =
      R"({"workload": "conv2d", "filters": 8, "kernel": [3, 3], "strides": [1, 1], "dilation": [2, 2], "groups": 8,
      "padding": "same", "input shape": [null, 10, 10, 8], "output shape": [null, 10, 10, 8], "batch_size": 1, "time": 0.002, "ws_size": 0})";
  scratch.write("d/rasp4b/conv2d/no_ending", conv);
  scratch.write("d/rasp4b/conv2d/long.json", replace_all(conv, "[3, 3]", "[1, 3]"));
  const data::Profile profile(io::read_sources({scratch / "d"}));
  ASSERT_EQ(profile.rows.size(), 2);
  EXPECT_EQ(described(profile.rows[0]), "max_pool2d 4 23 108 16 16 2 2 valid 1 1 0 none float32 nhwc");
  EXPECT_EQ(profile.rows[0].hardware, "gpu");
  EXPECT_THAT(profile.rows[0].values, ElementsAre(1.5, testing::IsNan(), 512, testing::IsNan(), testing::IsNan()));
  EXPECT_EQ(described(profile.rows[1]), "conv2d 1 10 10 8 8 3 1 valid 8 2 0 none float32 nchw");
  EXPECT_EQ(profile.rows[1].values[0], 2);
  EXPECT_EQ(profile.database.left_out.begin()->second, 1);

  scratch.write("d/gpu/dense/cut.json", conv.substr(0, 90));
  EXPECT_THAT(error_of([&] { io::read_sources({scratch / "d"}); }), HasSubstr("cut.json: not valid JSON"));
  EXPECT_EQ(io::read_sources({scratch / "d"}, {.skip_broken = true}).left_out.at("broken"), 1);
}

TEST(PhoneTables, ReadsLiteralsMicrosecondsAndDepthwiseMultipliers) {
  const Scratch scratch;
  scratch.write("p/ops.csv",
                "model,operation,feature,x|gpu|float,x|gpu|kernel\n"
                "net2_b,DEPTHWISE_CONV_2D,\"{'Input_shape': '31', 'Input_channel': 6, 'Output_shape': '14', 'Stride': "
                "'2', 'Kernel': '5', "
                "'Filter': '2', 'Group': '1'}\",120,depthwise_1_linked_:_relu_2\n"
                "net2_b,MEAN,\"{'Input_shape': '14', 'Input_channel': 12, 'Output_shape': '12', 'Stride': '-', "
                "'Kernel': '0'}\",30,mean_3\n");
  scratch.write("p/e2e.csv", "model,FLOPS,x|1large|float|mean,x|gpu|float|mean,x|gpu|float|std\nnet2_b,9,5000,200,1\n");
  const data::Profile profile(io::read_sources({scratch / "p"}));
  ASSERT_EQ(profile.rows.size(), 3);
  EXPECT_EQ(described(profile.rows[0]), "conv2d 1 31 31 6 12 5 2 valid 6 1 1 relu float32 nhwc");
  EXPECT_EQ(described(profile.rows[1]), "global_pool 1 14 14 12 12 1 1 valid 1 1 0 none float32 nhwc");
  EXPECT_EQ(profile.rows[2].values[0], 0.2);
  EXPECT_EQ(profile.rows[2].layers.size(), 2);
  EXPECT_EQ(profile.database.networks.text(0, profile.database.networks.find("family")), "net");
}

TEST(KernelLogs, GiveARowForEachBackend) {
  const Scratch scratch;
  scratch.write("k/layer_shapes.csv", "name,N,H,W,K,C,R,S,stride,pad,out_hw,flops\nres1,1,30,30,8,3,7,7,2,0,12,1\n");
  scratch.write("k/m-1-cudnn.log", "cres1-algo, SOME_ALGORITHM, 3000.0\r\n");
  scratch.write("k/m-1-ansor-cnnopt.log", "res1\nMM, Ansor-abs, CNNOpt-abs\nDuration(ns), 1000.0, 2000.0\n");
  Strings seen;
  for (const data::Measurement& row : data::Profile(io::read_sources({scratch / "k"})).rows)
    seen.push_back(row.device() + ' ' + format_number(row.values[0]));
  EXPECT_THAT(seen, ElementsAre("m-1/ansor 0.001", "m-1/cnnopt 0.002", "m-1/cudnn 0.003"));
  scratch.write("k/m-1-ansor-cnnopt.log", "res1\nMM, Ansor-abs, CNNOpt-abs\nDuration(ns), 10");
  EXPECT_THAT(error_of([&] { io::read_sources({scratch / "k"}); }), HasSubstr("cnnopt.log, line 3"));
}

TEST(LookupTable, NamesTheBlocksThatTheSpaceIsMadeOf) {
  const Scratch scratch;
  scratch.write("latency_table@watch/160_lookup_table.yaml",
                "expanded_conv-input:40x40x32-output:20x20x48-expand:128-kernel:3-stride:2-idskip:0-se:1-hs:0:\n  "
                "count: 9\n  mean: 0.5\n  std: 0.1\n");
  const data::Measurement row = data::Profile(io::read_sources({scratch / "latency_table@watch"})).rows.at(0);
  EXPECT_EQ(row.hardware, "watch");
  EXPECT_EQ(row.resolution, 160);
  const space::ChoiceLayers choices(*space::make_space({"ofa-mbv3-w1.2"}));
  const auto block = std::ranges::find(choices.blocks(), (4 * 9) + 1,
                                       &space::ChoiceLayers::Block::row);  // slot 4 with kernel 3 and expansion 4
  ASSERT_EQ(block->layers.size(), row.layers.size());
  for (std::size_t at = 0; at < row.layers.size(); ++at)
    EXPECT_EQ(choices.layers(160, 1)[block->layers[at]], row.layers[at]);
}

TEST(LayerTable, RefusesImpossibleShapesUnknownOperatorsAndUnclearUnits) {
  const Scratch scratch;
  const auto read = [&](const std::string& label, const std::string& row) {
    return data::Profile(
        io::read_sources({scratch.write("t.csv", "op,in_h,in_c,out_c,kernel,groups," + label + '\n' + row + '\n')}));
  };
  EXPECT_EQ(read("Time (us)", "Conv2D,8,4,4,3,1,250").rows[0].values[0], 0.25);
  EXPECT_THAT(error_of([&] { read("time", "conv2d,8,4,4,3,1,1"); }),
              HasSubstr("unit of the column \"time\" is not clear"));
  EXPECT_THAT(error_of([&] { read("latency_ms", "lstm,8,4,4,3,1,1"); }),
              HasSubstr("line 2, column \"op\": unknown operator"));
  EXPECT_THAT(error_of([&] { read("latency_ms", "conv2d,2,4,4,3,1,1"); }), HasSubstr("leaves no output"));
  EXPECT_THAT(error_of([&] { read("latency_ms", "conv2d,8,4,4,3,3,1"); }), HasSubstr("3 groups do not divide"));
  EXPECT_THAT(error_of([&] { read("latency_ms", "conv2d,8,4,4,3,1,0"); }), HasSubstr("above zero"));
}

TEST(ProfileSplit, KeepsRepeatsAndEachNetworksRowsTogether) {
  data::Database database{.layers = data::Frame({"op", "in_c", "out_c", "network", "hardware", "latency_ms"})};
  for (int row = 0; row < 300; ++row)
    database.layers.add_row({"dense", std::to_string(1 + (row % 50)), "4", std::to_string(row / 10), "h", "1"});
  const auto by_row = data::split_profile(data::Profile(database), {}, 0, false).parts;
  for (int row = 50; row < 300; ++row) ASSERT_EQ(by_row[row], by_row[row % 50]);
  EXPECT_EQ(std::ranges::count(by_row, data::Part::test), 60);

  database.networks = data::Frame({"network", "hardware", "latency_ms"});
  for (int network = 0; network < 30; ++network) database.networks.add_row({std::to_string(network), "h", "12"});
  const auto by_network = data::split_profile(data::Profile(database), {}, 0, false).parts;
  for (int row = 0; row < 300; ++row)
    ASSERT_EQ(by_network[row] == data::Part::test, by_network[300 + (row / 10)] == data::Part::test);
  EXPECT_EQ(std::ranges::count(by_network, data::Part::test), 66);
}

}  // namespace
}  // namespace archcast
