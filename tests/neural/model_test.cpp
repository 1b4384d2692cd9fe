#include "eval/evaluate.hpp"
#include "gp/fitting.hpp"
#include "measure/op_cases.hpp"
#include "measure/sensors.hpp"
#include "measure/workloads.hpp"
#include "model/fit.hpp"
#include "neural/backend.hpp"
#include "neural/compute.hpp"
#include "neural/layers/layer_network.hpp"
#include "neural/nodes.hpp"
#include "neural/predictor/process.hpp"
#include "neural/runtime/runnable.hpp"
#include "neural/runtime/torch_runtime.hpp"
#include "neural/torchscript/predictor_script.hpp"
#include "space/registry.hpp"
#include "support/devices.hpp"
#include "support/learning.hpp"

namespace archcast::neural {
namespace {

ON_EACH_DEVICE(Model);

std::vector<space::Architecture> samples(const space::Space& space, int count) {
  Rng rng(5);
  std::vector<space::Architecture> result(count);
  std::ranges::generate(result, [&] { return space.sample(rng); });
  return result;
}

gp::FeatureBlock block_named(const model::StructureFeatures& features, const std::string& name) {
  return *std::ranges::find(features.blocks(), name, &gp::FeatureBlock::name);
}

Tensor block_of(const space::SpacePtr& space, std::span<const space::Architecture> architectures,
                const std::string& name, torch::Device device) {
  const model::StructureFeatures features(space, space->feature_tables());
  Structure structure(features, true);
  structure->to(device);
  const GraphBatch graphs = GraphBatch::of(*space, architectures).to(device);
  return structure(graphs.nodes, graphs.numbers)
      .narrow(1, block_named(features, name).first, block_named(features, name).size);
}

Tensor tensor_of(const gp::FeatureMatrix& matrix) {
  return to_tensor(std::vector(matrix.data(), matrix.data() + matrix.size()), {matrix.rows(), matrix.cols()});
}

TEST_P(Model, StructureFeaturesEqualTheirTwin) {
  for (const space::SpaceSpec& spec :
       {space::SpaceSpec{"ofa-mbv3"}, space::SpaceSpec{"nb201"}, space::SpaceSpec{"chain", 5, {"a", "b", "c"}},
        space::SpaceSpec{"ofa-resnet50"}, space::SpaceSpec{"nb101"}}) {
    const space::SpacePtr space = space::make_space(spec);
    const model::StructureFeatures features(space, space->feature_tables());
    const auto architectures = samples(*space, 300);
    const GraphBatch graphs = GraphBatch::of(features, architectures).to(device());
    for (const bool derived : {true, false}) {
      Structure twin(features, derived);
      twin->to(device());
      const Tensor found = twin(graphs.nodes, graphs.numbers);
      ASSERT_EQ(found.size(1), gp::width_of(derived ? features.blocks() : features.raw_blocks()));
      EXPECT_LT(largest_gap(found, tensor_of(features.compute(architectures)).slice(1, 0, found.size(1))), 1e-5)
          << spec.name;
    }
  }
}

TEST_P(Model, CostFeaturesEqualTheLayerGraphs) {
  for (const char* name : {"ofa-mbv3", "ofa-mbv3-w1.2", "ofa-proxyless-w1.3", "ofa-resnet50", "nb201"}) {
    const space::SpacePtr space = space::make_space({name});
    auto architectures = samples(*space, 40);
    if (space->has_resolution()) architectures[0].numbers = {32};
    std::vector<float> expected;
    for (const space::Architecture& architecture : architectures) {
      const auto [macs, parameters, traffic, depthwise] = space->build_graph(architecture).layer_costs();
      for (const double cost : {macs, parameters, traffic, depthwise})
        expected.push_back(std::log(std::max(cost, 1.0)));
    }
    EXPECT_LT(largest_gap(block_of(space, architectures, "costs", device()), to_tensor(expected, {-1, 4})), 1e-5)
        << name;
  }
}

TEST_P(Model, PathFeaturesLeaveOutDeadEdges) {
  const space::SpacePtr space = space::make_space({"nb201"});
  // Nothing reaches state 1, so the edges that leave it are dead. The live paths are 0→3 and 0→2→3.
  const std::array cell{space::Architecture{
      space->parse("|none~0|+|nor_conv_3x3~0|nor_conv_3x3~1|+|skip_connect~0|avg_pool_3x3~1|nor_conv_1x1~2|").choices}};
  const auto values = [&](const char* name) { return to_vector(block_of(space, cell, name, device())); };
  EXPECT_THAT(values("counts"), ElementsAre(1, 1, 2, 1));
  EXPECT_THAT(values("live counts"), ElementsAre(1, 1, 1, 0));
  EXPECT_EQ(values("live paths").back(), 2);
  EXPECT_EQ(values("shortest path").back(), 1);
  EXPECT_EQ(values("longest path").back(), 2);
}

TEST_P(Model, EachNodeOfAChainReachesAllLaterOnes) {
  EXPECT_EQ(largest_gap(reachability(GraphBatch::of(*space::make_space({}), {}).adjacency.to(device())),
                        torch::ones({1, 20, 20}).triu(1)),
            0);
}

TEST_P(Model, ACellsEncodingDoesNotDependOnItsNumbering) {
  const space::SpacePtr space = space::make_space({"nb101"});
  const auto [nodes, adjacency, numbers] = GraphBatch::of(*space, samples(*space, 20)).to(device());
  GraphEncoder encoder(model::TransformerOptions{}, space->nodes(), space->operations(), 1,
                       GraphEncoderImpl::Placing::by_degrees);
  encoder->to(device());
  const auto code = [&](const Tensor& matrix, const Tensor& arcs) {
    return encoder(matrix, arcs, nodes.new_zeros({20, 1})).mean(1);
  };
  EXPECT_LT(largest_gap(code(nodes, adjacency), code(nodes.roll(3, 1), adjacency.roll({3, 3}, {1, 2}))), 1e-5);
  EXPECT_GT(largest_gap(code(nodes, adjacency), code(nodes, adjacency.roll(1, 0))), 1e-2);
}

TEST_P(Model, SofteningRestoresCleanNodesAndPassesGradientsFromCosts) {
  const space::SpacePtr space = space::make_space({});
  const auto architectures = samples(*space, 4);
  const auto [nodes, adjacency, numbers] = GraphBatch::of(*space, architectures).to(device());
  const Tensor bias = choice_bias(*space).to(device());
  EXPECT_LT(largest_gap(soften(centred(nodes), nodes.new_zeros({4}), bias), nodes), 1e-6);

  const model::StructureFeatures exact(space, space->feature_tables());
  Structure structure(exact, true);
  structure->to(device());
  const Tensor noisy = centred(nodes).requires_grad_();
  const Tensor features = structure(soften(noisy, nodes.new_ones({4}), bias), numbers);
  features.select(1, block_named(exact, "costs").first).sum().backward();
  EXPECT_GT(noisy.grad().select(2, 8).min().item<double>(), 0);  // the largest operation always adds MACs
}

TEST_P(Model, ATasksCodeIgnoresOrderAndPadding) {
  TaskEncoder encoder(model::TransformerOptions{}, 16);
  encoder->to(device());
  const Tensor features = torch::rand({5, 4, 16}, device());
  const auto code = [&](const Tensor& task) { return encoder->encode_task(encoder->encode_classes(task)); };
  EXPECT_LT(largest_gap(code(features), code(features.flip(0).roll(1, 1))), 1e-5);
  EXPECT_LT(largest_gap(code(features), code(torch::constant_pad_nd(features, {0, 0, 0, 3}))), 1e-5);
  EXPECT_GT(largest_gap(code(features), code(torch::rand_like(features))), 1e-2);
}

TEST_P(Model, AProcessEqualsItsTwin) {
  // Losses that are too rough for a process alone, and that diverge in one corner.
  gp::Samples train = sine_samples(200, 1);
  for (Eigen::Index row = 0; row < train.size(); ++row) {
    const auto x = train.features.row(row);
    train.targets[row] = x[3] > 1.5 && row % 3 > 0 ? 1e9 + row : 20 + train.targets[row] + (x[1] * x[2] > 0 ? 3 : 0);
  }
  const gp::FeatureMatrix queries = sine_samples(150, 2).features;
  std::vector models{gp::fit_line(1, gp::Warp::standardising({}, {1, 2, 4}), sine_samples(20, 1), {})};
  for (const data::Transform transform : {data::Transform::automatic, data::Transform::log}) {
    const data::LabelSpec label{.name = "loss", .transform = transform, .direction = data::Direction::minimize};
    models.push_back(gp::fit_label({{"x", 0, 4}}, label, train, {.inducing_points = 40, .try_trees = true}, {}).model);
    ASSERT_FALSE(models.back().collapse_trees.empty());
  }
  ASSERT_FALSE(models[1].trees.empty());
  models.emplace_back(models[1]).boosted = true;
  for (const gp::LabelModel& fitted : models) {
    std::vector<double> expected;
    for (const data::Estimate& estimate : fitted.predict(queries))
      expected.insert(expected.end(), {estimate.value, estimate.low, estimate.high});
    TorchProcess twin(fitted);
    twin.to(device());
    EXPECT_LT(largest_gap(twin.forward(tensor_of(queries).to(device())).asinh(), to_tensor(expected, {-1, 3}).asinh()),
              2e-3);
  }
}

TEST_P(Model, TheNetworkSeesEachRowsOwnEdges) {
  // The label depends on the edges alone, and a plain head has only the network to tell it of them.
  const data::Dataset dataset = wired_dataset(
      400, [](const space::Architecture& architecture) { return 1.0 * WiredSpace::edges(architecture).size(); });
  model::FitOptions options{.predictor = {.model = {.head = model::HeadKind::plain}, .loop = {.steps = 400}}};
  model::Journal none;
  const Runner runner{GetParam()};
  const model::Networks networks = [](std::string_view /*purpose*/) -> const model::NetworkLibrary& {
    return *archcast_backend();
  };
  const model::Predictor predictor = model::fit(dataset, options, networks, runner, none);
  EXPECT_GT(eval::evaluate(predictor, dataset, {.rows = eval::EvaluatedRows::test}, runner)
                .front()
                .overall.model.of(eval::Metric::pearson),
            0.6);
}

TEST(ComputeScope, PutsBackTheThreadsAndTheGenerator) {
  const int threads = at::get_num_threads();
  torch::manual_seed(1);
  const Tensor expected = torch::rand({3});
  torch::manual_seed(1);
  {
    const ComputeScope scope({.device = "cpu", .threads = threads + 1});
    const RandomScope random(torch::kCPU);
    EXPECT_EQ(at::get_num_threads(), threads + 1);
    seed_device(torch::kCPU, 9);
  }
  EXPECT_EQ(at::get_num_threads(), threads);
  EXPECT_EQ(largest_gap(torch::rand({3}), expected), 0);
}

TEST_P(Model, LayerShapesEqualTheLayersAndWhatRuns) {
  auto layers = measure::random_layers(60, 2, 1);
  layers.push_back({.op = graph::Op::conv_transpose2d,
                    .in_h = 5,
                    .in_w = 7,
                    .in_c = 4,
                    .out_c = 6,
                    .kernel = 3,
                    .stride = 2,
                    .padding = graph::Layer::same});
  layers.push_back({.op = graph::Op::conv_transpose2d,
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
    const graph::Layer& layer = layers[at];
    EXPECT_EQ(shapes.macs[at].item<double>(), layer.macs());
    EXPECT_EQ(shapes.outputs[at].item<double>(), layer.outputs());
    EXPECT_EQ(
        run_layer(layer, random(layer), {random.values({layer.batch, layer.in_c, layer.in_h, layer.in_w})}).numel(),
        layer.outputs());
  }
}

TEST_P(Model, LayersThatDifferALittleHaveDifferentKeys) {
  std::vector<graph::Layer> layers;
  layers.reserve(1 << 14);
  for (int bits = 0; bits < 1 << 14; ++bits) {
    const auto two = [&](int field) { return bits >> (2 * field) & 3; };
    layers.push_back({.batch = 1 + two(0),
                      .in_h = 7 + two(1),
                      .in_c = 8 + two(2),
                      .out_c = 8 + two(3),
                      .kernel = 1 + two(4),
                      .stride = 1 + two(5),
                      .padding = graph::Layer::same,
                      .activation = static_cast<graph::Activation>(two(6))});
  }
  EXPECT_EQ(std::get<0>(torch::_unique(LayerShapes(layer_tensor(layers).to(device())).key())).numel(), layers.size());
}

TEST_P(Model, EveryOperatorAgreesWithPlainLoops) {
  for (const io::ArrayGroup& test : measure::make_op_cases(3)) {
    const io::Array& expected = test.arrays.at("expected");
    const io::Array output = device_output(test, {GetParam()});
    ASSERT_EQ(output.shape, expected.shape) << test.name;
    EXPECT_LT(largest_gap(to_tensor(output.values), to_tensor(expected.values)), 1e-3) << test.name;
  }
}

TEST(Sensors, RaplSumsThePackagesAcrossAWrap) {
  const Scratch scratch;
  EXPECT_FALSE(measure::cpu_energy_meter(scratch / ""));
  for (const auto& [zone, name] :
       {std::pair("intel-rapl:0/", "package-0"), {"intel-rapl:0:0/", "core"}, {"intel-rapl:1/", "package-1"}}) {
    scratch.write(zone + std::string("name"), name);
    scratch.write(zone + std::string("energy_uj"), "9000000\n");
    scratch.write(zone + std::string("max_energy_range_uj"), "10000000\n");
  }
  const measure::EnergyMeter meter = measure::cpu_energy_meter(scratch / "");
  scratch.write("intel-rapl:0/energy_uj", "9500000");
  scratch.write("intel-rapl:0:0/energy_uj", "9400000");
  scratch.write("intel-rapl:1/energy_uj", "1000000");
  EXPECT_DOUBLE_EQ(meter(), 2.5);
}

TEST_P(Model, RunnableNetworksGiveLogitsOfASaneSize) {
  RandomWeights random(device(), 0);
  for (const auto& [name, classes] : {std::pair("ofa-mbv3", 1000), {"nb201", 10}}) {
    const space::SpacePtr space = space::make_space({name});
    for (const space::Architecture& architecture : samples(*space, 3)) {
      const RunnableNetwork network(space->build_graph(architecture),
                                    [&](const graph::Layer& layer, int) { return random(layer); });
      const Tensor logits = network.forward(
          random.values({2, 3, space->resolution(architecture.numbers), space->resolution(architecture.numbers)}));
      EXPECT_EQ(logits.sizes(), (std::vector<std::int64_t>{2, classes}));
      EXPECT_TRUE(logits.isfinite().all().item<bool>() && logits.std().item<double>() > 1e-3);
    }
  }
}

}  // namespace
}  // namespace archcast::neural
