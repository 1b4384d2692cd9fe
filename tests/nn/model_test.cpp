#include "measure/op_cases.hpp"
#include "measure/sensors.hpp"
#include "measure/workloads.hpp"
#include "nn/export.hpp"
#include "nn/layer_network.hpp"
#include "nn/nodes.hpp"
#include "nn/predictor.hpp"
#include "nn/runnable.hpp"
#include "support/devices.hpp"

namespace archcast {
namespace {

ON_EACH_DEVICE(Model);

std::vector<Architecture> samples(const Space& space, int count) {
  Rng rng(5);
  std::vector<Architecture> result(count);
  std::ranges::generate(result, [&] { return space.sample(rng); });
  return result;
}

Tensor block_of(const Space& space, std::span<const Architecture> architectures, const std::string& name,
                torch::Device device) {
  Structure structure(space, true);
  structure->to(device);
  const FeatureBlock block = *std::ranges::find(structure->blocks(), name, &FeatureBlock::name);
  return structure(node_tensor(space, architectures).to(device), resolution_tensor(architectures).to(device))
      .narrow(1, block.first, block.size);
}

TEST_P(Model, CostFeaturesEqualTheLayerGraphs) {
  for (const char* name : {"ofa-mbv3", "ofa-mbv3-w1.2", "nb201"}) {
    const SpacePtr space = make_space({name});
    auto architectures = samples(*space, 40);
    if (space->has_resolution()) architectures[0].resolution = 32;
    std::vector<float> expected;
    for (const Architecture& architecture : architectures) {
      const auto [macs, parameters, traffic, depthwise] = space->layer_graph(architecture).costs();
      for (const double cost : {macs, parameters, traffic, depthwise})
        expected.push_back(std::log(std::max(cost, 1.0)));
    }
    EXPECT_LT(largest_gap(block_of(*space, architectures, "costs", device()), to_tensor(expected, {-1, 4})), 1e-5)
        << name;
  }
}

TEST_P(Model, PathFeaturesLeaveOutDeadEdges) {
  const SpacePtr space = make_space({"nb201"});
  // Nothing reaches state 1, so the edges that leave it are dead. The live paths are 0→3 and 0→2→3.
  const std::array cell{Architecture{
      space->parse("|none~0|+|nor_conv_3x3~0|nor_conv_3x3~1|+|skip_connect~0|avg_pool_3x3~1|nor_conv_1x1~2|").ops, 32}};
  const auto values = [&](const char* name) { return to_vector(block_of(*space, cell, name, device())); };
  EXPECT_THAT(values("counts"), ElementsAre(1, 1, 2, 1));
  EXPECT_THAT(values("live counts"), ElementsAre(1, 1, 1, 0));
  EXPECT_EQ(values("live paths").back(), 2);
  EXPECT_EQ(values("shortest path").back(), 1);
  EXPECT_EQ(values("longest path").back(), 2);
}

TEST_P(Model, ReachabilityEqualsTheSpaces) {
  for (const char* name : {"ofa-mbv3", "nb201"}) {
    const SpacePtr space = make_space({name});
    EXPECT_EQ(to_vector<float>(reachability(adjacency_tensor(*space).to(device()))), space->reachability());
  }
}

TEST_P(Model, SofteningRestoresCleanNodesAndPassesGradientsFromCosts) {
  const SpacePtr space = make_space({});
  const auto architectures = samples(*space, 4);
  const Tensor nodes = node_tensor(*space, architectures).to(device());
  const Tensor bias = choice_bias(*space).to(device());
  EXPECT_LT(largest_gap(soften(centred(nodes), nodes.new_zeros({4}), bias), nodes), 1e-6);

  Structure structure(*space, true);
  structure->to(device());
  const Tensor noisy = centred(nodes).requires_grad_();
  const Tensor features =
      structure(soften(noisy, nodes.new_ones({4}), bias), resolution_tensor(architectures).to(device()));
  features.select(1, std::ranges::find(structure->blocks(), "costs", &FeatureBlock::name)->first).sum().backward();
  EXPECT_GT(noisy.grad().select(2, 8).min().item<double>(), 0);  // the largest operation always adds MACs
}

TEST_P(Model, ATasksCodeIgnoresOrderAndPadding) {
  TaskEncoder encoder(TransformerOptions{}, 16);
  encoder->to(device());
  const Tensor features = torch::rand({5, 4, 16}, device());
  const auto code = [&](const Tensor& task) { return encoder->encode_task(encoder->encode_classes(task)); };
  EXPECT_LT(largest_gap(code(features), code(features.flip(0).roll(1, 1))), 1e-5);
  EXPECT_LT(largest_gap(code(features), code(torch::constant_pad_nd(features, {0, 0, 0, 3}))), 1e-5);
  EXPECT_GT(largest_gap(code(features), code(torch::rand_like(features))), 1e-2);
}

TEST_P(Model, AHeadUndoesEachWarp) {
  const std::vector<double> values{10, 10, 10, 52, 60, 71, 80, 85, 88, 89, 90, 90.5, 91, 92, 92.2, 93, 93.1, 94};
  for (const Transform transform : {Transform::linear, Transform::log, Transform::rank}) {
    const Warp warp = Warp::fit(default_label("accuracy"), transform, values);
    PlainHead head(warp, {}, {0, 1, 0, 0.1});
    head.to(device());
    for (const double value : {5.0, 55.0, 90.0, 97.0}) {
      const auto result = to_vector(head.forward(to_tensor(std::vector{warp(value)}, {1, 1}).to(device())));
      EXPECT_NEAR(result[0], value, 1e-9);
      EXPECT_TRUE(result[1] >= 0 && result[1] < value && value < result[2] && result[2] <= 100);
    }
  }
}

TEST_P(Model, TheExportGivesWhatTheModulesGiveAtAnyBatchSize) {
  const SpacePtr space = make_space({});
  Network network(*space, PredictorOptions{}, std::vector{false}, 0);
  const auto architectures = samples(*space, 700);
  const Tensor nodes = node_tensor(*space, architectures);
  const Tensor resolution = resolution_tensor(architectures);
  network->fit_scaling(nodes, resolution, {});
  const Tensor expected =
      network(NetworkInput{nodes, adjacency_tensor(*space), resolution, torch::zeros({700})}).flatten();

  const Scratch scratch;
  const HeadPtr head = std::make_shared<PlainHead>(Warp{.from = {0, 1}, .to = {0, 1}}, Spread{},
                                                   PlainHead::Line{network->blocks_of(0).back().first, 1, 0, 1});
  save_predictor(trace_predictor({.labels = {{"y"}}, .heads = {{"y"}}}, network, {head}, {}), scratch / "p.pt");
  Predictor predictor(scratch / "p.pt", {GetParam()});
  for (const std::size_t count : {1, 3, 700}) {
    const auto estimates = predictor.predict(std::span(architectures).first(count), {}, {0});
    for (std::size_t row = 0; row < count; ++row)
      ASSERT_NEAR(estimates[0][row].value, expected[row].item<double>(), 1e-4);
  }
}

TEST_P(Model, LayerShapesEqualTheLayersAndWhatRuns) {
  auto layers = random_layers(60, 2, 1);
  layers.push_back({.op = Op::conv_transpose2d,
                    .in_h = 5,
                    .in_w = 7,
                    .in_c = 4,
                    .out_c = 6,
                    .kernel = 3,
                    .stride = 2,
                    .padding = Layer::same});
  layers.push_back({.op = Op::conv_transpose2d,
                    .in_h = 5,
                    .in_w = 7,
                    .in_c = 4,
                    .out_c = 6,
                    .kernel = 4,
                    .stride = 2,
                    .padding = 1,
                    .groups = 2});
  const LayerShapes shapes(layer_tensor(layers).to(device()));
  RandomWeights random(device(), 0);
  for (int at = 0; at < layers.size(); ++at) {
    const Layer& layer = layers[at];
    EXPECT_EQ(shapes.macs[at].item<double>(), layer.macs());
    EXPECT_EQ(shapes.outputs[at].item<double>(), layer.outputs());
    EXPECT_EQ(
        run_layer(layer, random(layer), {random.values({layer.batch, layer.in_c, layer.in_h, layer.in_w})}).numel(),
        layer.outputs());
  }
}

TEST_P(Model, LayersThatDifferALittleHaveDifferentKeys) {
  std::vector<Layer> layers;
  layers.reserve(1 << 14);
  for (int bits = 0; bits < 1 << 14; ++bits) {
    const auto two = [&](int field) { return bits >> (2 * field) & 3; };
    layers.push_back({.batch = 1 + two(0),
                      .in_h = 7 + two(1),
                      .in_c = 8 + two(2),
                      .out_c = 8 + two(3),
                      .kernel = 1 + two(4),
                      .stride = 1 + two(5),
                      .padding = Layer::same,
                      .activation = static_cast<Activation>(two(6))});
  }
  EXPECT_EQ(std::get<0>(torch::_unique(LayerShapes(layer_tensor(layers).to(device())).key())).numel(), layers.size());
}

TEST_P(Model, EveryOperatorAgreesWithPlainLoops) {
  for (const ArrayGroup& test : make_op_cases(3)) {
    const Array& expected = test.arrays.at("expected");
    const Array output = device_output(test, {GetParam()});
    ASSERT_EQ(output.shape, expected.shape) << test.name;
    EXPECT_LT(largest_gap(to_tensor(output.values), to_tensor(expected.values)), 1e-3) << test.name;
  }
}

TEST(Sensors, RaplSumsThePackagesAcrossAWrap) {
  const Scratch scratch;
  EXPECT_FALSE(cpu_energy_meter(scratch / ""));
  for (const auto& [zone, name] :
       {std::pair("intel-rapl:0/", "package-0"), {"intel-rapl:0:0/", "core"}, {"intel-rapl:1/", "package-1"}}) {
    scratch.write(zone + std::string("name"), name);
    scratch.write(zone + std::string("energy_uj"), "9000000\n");
    scratch.write(zone + std::string("max_energy_range_uj"), "10000000\n");
  }
  const EnergyMeter meter = cpu_energy_meter(scratch / "");
  scratch.write("intel-rapl:0/energy_uj", "9500000");
  scratch.write("intel-rapl:0:0/energy_uj", "9400000");
  scratch.write("intel-rapl:1/energy_uj", "1000000");
  EXPECT_DOUBLE_EQ(meter(), 2.5);
}

TEST_P(Model, RunnableNetworksGiveLogitsOfASaneSize) {
  RandomWeights random(device(), 0);
  for (const auto& [name, classes] : {std::pair("ofa-mbv3", 1000), {"nb201", 10}}) {
    const SpacePtr space = make_space({name});
    for (const Architecture& architecture : samples(*space, 3)) {
      const RunnableNetwork network(space->layer_graph(architecture),
                                    [&](const Layer& layer, int) { return random(layer); });
      const Tensor logits = network.forward(random.values({2, 3, architecture.resolution, architecture.resolution}));
      EXPECT_EQ(logits.sizes(), (std::vector<std::int64_t>{2, classes}));
      EXPECT_TRUE(logits.isfinite().all().item<bool>() && logits.std().item<double>() > 1e-3);
    }
  }
}

}  // namespace
}  // namespace archcast
