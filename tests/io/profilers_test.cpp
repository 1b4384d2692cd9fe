#include "data/operator_table.hpp"
#include "data/operator_timings.hpp"
#include "graph/fusion.hpp"
#include "io/sources.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

constexpr const char* trtexec_profile = R"([{"count": 5},
  {"name": "Conv_0 + Relu_1", "timeMs": 2.5, "averageMs": 0.5, "medianMs": 0.25},
  {"name": "Reformatting CopyNode", "timeMs": 0.5, "averageMs": 0.1}])";

constexpr const char* trtexec_layers = R"({"Layers": [{"Name": "Conv_0 + Relu_1", "ParameterType": "Convolution",
  "Inputs": [{"Dimensions": [2, 8, 16, 16], "Format/Datatype": "Channel major FP16 format"}],
  "Outputs": [{"Dimensions": [2, 12, 8, 8]}], "Kernel": [3, 3], "Stride": [2, 2], "Groups": 2},
  {"Name": "Reformatting CopyNode", "LayerType": "Reformat", "Inputs": [], "Outputs": []}]})";

TEST(Trtexec, JoinsAProfileToTheLayersBesideIt) {
  const Scratch scratch;
  const std::string profile = scratch.write("orin/net.profile.json", trtexec_profile);
  EXPECT_THAT(io::read_sources({profile}).operators.texts(2), ElementsAre("", ""));
  scratch.write("orin/net.graph.json", trtexec_layers);
  const data::Frame table = io::read_sources({scratch / "orin"}).operators;
  EXPECT_THAT(numbers(table, "latency_ms"), ElementsAre(0.25, 0.1));
  EXPECT_EQ(table.text(0, table.find("hardware")), "orin");

  const graph::Kernel kernel = data::parse_kernels(table).front();
  EXPECT_EQ(graph::graph_of(kernel)->macs(), 2 * 12 * 8 * 8 * 4 * 9);
  const graph::Layer layer = *graph::layer_of(kernel);
  EXPECT_EQ(std::tuple(layer.batch, layer.groups, layer.stride, layer.dtype),
            std::tuple(2, 2, 2, graph::Dtype::float16));
  EXPECT_EQ(data::Profile({.operators = table}).rows.size(), 1);
}

TEST(Trtexec, ReadsTheTypeFromItsOwnKeyInVersion11) {
  const Scratch scratch;
  scratch.write("orin/net.profile.json", trtexec_profile);
  scratch.write("orin/net.graph.json", replace_all(trtexec_layers, R"("Format/Datatype": "Channel major FP16 format")",
                                                   R"("Format": "NHWC", "Datatype": "Half")"));
  EXPECT_EQ(data::parse_kernels(io::read_sources({scratch / "orin"}).operators).front().element_type.name(), "float16");
}

/// The event of a node of ONNX Runtime, which is given a tensor of `batch` rows.
std::string node_event(const std::string& type, int microseconds, int batch = 1, const char* provider = "CPU") {
  return fmt::format(R"({{"cat": "Node", "name": "{0}_kernel_time", "dur": {1}, "args": {{"op_name": "{0}",
      "provider": "{3}ExecutionProvider", "input_type_shape": [{{"float": [{2}, 8]}}],
      "output_type_shape": [{{"float": [{2}, 8]}}]}}}})",
                     type, microseconds, batch, provider);
}

std::vector<double> profiled_ms(const Strings& runs) {
  const Scratch scratch;
  constexpr const char* end_of_run = R"(, {"cat": "Session", "name": "model_run", "dur": 1})";
  const Path file = scratch.write("board/p.json", '[' + join(runs, std::string(end_of_run) + ',') + end_of_run + ']');
  return numbers(io::read_sources({file}).operators, "latency_ms");
}

TEST(OnnxRuntimeProfile, KeepsTheRunsOfEachSizeApart) {
  EXPECT_THAT(profiled_ms({node_event("Relu", 9000), node_event("Relu", 1000), node_event("Relu", 90'000, 16),
                           node_event("Relu", 16'000, 16)}),
              ElementsAre(1, 16));
}

TEST(OnnxRuntimeProfile, CountsTheBodyOfABranchOnce) {
  EXPECT_THAT(profiled_ms({node_event("Relu", 2000) + ',' + node_event("If", 2100)}), ElementsAre(2));
}

TEST(OnnxRuntimeProfile, TakesAGpusTimesFromItsKernelsAndNotFromTheLaunches) {
  const std::string launch = node_event("Relu", 10, 1, "CUDA");
  EXPECT_THAT(
      profiled_ms(
          {launch + R"(, {"cat": "Kernel", "name": "k", "dur": 3000, "args": {"parent_name": "Relu_kernel_time"}})"}),
      ElementsAre(3));
  EXPECT_THAT(error_of([&] { profiled_ms({launch}); }), HasSubstr("--enable_cuda_profiling"));
}

TEST(Trtexec, NamesAFileThatIsDamaged) {
  const Scratch scratch;
  const std::string file = scratch.write("p.json", R"([{"averageMs": 1}])");
  EXPECT_THAT(error_of([&] { io::read_sources({file}); }), HasSubstr("p.json: it is not as trtexec writes it"));
}

TEST(Trtexec, ReadsThePublicProfiles) {
  const Path folder = public_data("profilers/tensorrt/a100-fp16");
  if (folder.empty()) GTEST_SKIP() << no_public_data;
  double macs = 0;
  for (const data::OperatorTiming& timing : data::parse_operator_timings(io::read_sources({folder}).operators, {}))
    macs += timing.group.graph->macs();
  EXPECT_EQ(macs, 32 * 1'814'073'344.0);  // ResNet-18 at a batch of 32.
}

/// A convolution, its activation and a pool, one after another.
graph::Graph three_operators() {
  graph::Graph network;
  int last = network.add(graph::Tensor{"image", {1, 8, 4, 4}});
  for (const std::string type : {"Conv", "Relu", "MaxPool"}) {
    const int result = network.add(graph::Tensor{"/" + type + "_output", {1, 8, 4, 4}});
    network.add(graph::Operator{.name = type + "_0",
                                .type = type,
                                .inputs = {std::exchange(last, result)},
                                .outputs = {result},
                                .macs = type == "Conv" ? 1024.0 : 0});
  }
  return network;
}

TEST(Fusion, FindsTheOperatorsOfEachKernel) {
  const graph::Shape shape{1, 8, 4, 4};
  const std::vector<graph::Kernel> of_onnx_runtime{{"/Relu_output_nchwc", "Conv", {}, {shape}},
                                                   {"ReorderOutput_token_1", "ReorderOutput", {}, {shape}},
                                                   {"renamed", "MaxPool", {}, {shape}}};
  const std::vector<graph::Kernel> of_tensorrt{
      {"Conv_0 + Relu_0"}, {"Reformatting CopyNode for Input Tensor 0 to MaxPool_0"}, {"MaxPool_0"}};
  for (const auto& kernels : {of_onnx_runtime, of_tensorrt}) {
    const auto groups = graph::find_fusions(three_operators(), kernels);
    ASSERT_EQ(groups.size(), 2);
    EXPECT_THAT(groups[0].operators, ElementsAre(0, 1));
    EXPECT_THAT(groups[1].operators, ElementsAre(2));
    EXPECT_THAT(groups[1].kernels, ElementsAre(1, 2));
  }
}

TEST(Fusion, RefusesAProfileOfOtherSizes) {
  const std::vector<graph::Kernel> kernels{{"Conv_0", "Conv", {}, {{4, 8, 4, 4}}}};
  EXPECT_TRUE(graph::find_fusions(three_operators(), kernels).empty());
}

}  // namespace
}  // namespace archcast
