#include "measure/workloads.hpp"

#include <set>

#include "core/error.hpp"
#include "core/random.hpp"

namespace archcast::measure {

std::vector<graph::Layer> random_layers(int count, int batch, std::uint64_t seed) {
  enum Workload : std::uint8_t { plain, depthwise, dilated, dense, average, maximum, workloads };
  Rng rng(seed);
  const auto size = [&](double least, double most) {
    return static_cast<int>(least * std::pow((most + 1) / least, rng.uniform()));
  };
  // Real networks mostly have multiples of 8, and others are often slower, so both are drawn.
  const auto channels = [&](int most) { return rng.below(2) == 0 ? 8 * size(1, most / 8.0) : size(3, most); };
  std::set<graph::Layer> seen;
  std::vector<graph::Layer> layers;
  while (layers.size() < count) {
    const auto workload = layers.size() % workloads;
    graph::Layer layer{.op = graph::Op::dense,
                       .batch = batch,
                       .in_c = channels(4096),
                       .out_c = channels(4096),
                       .bias = true,
                       .layout = graph::Layout::nhwc};
    if (workload != dense) {
      const bool pool = workload >= average;
      layer.op = pool ? (workload == average ? graph::Op::avg_pool2d : graph::Op::max_pool2d) : graph::Op::conv2d;
      layer.in_h = layer.in_w = size(7, 224);
      layer.in_c = channels(1024);
      layer.out_c = pool || workload == depthwise ? layer.in_c : channels(1024);
      layer.kernel = pool ? size(2, 5) : (2 * size(workload == plain ? 1 : 2, 4)) - 1;
      layer.stride = size(1, 2);
      layer.padding = graph::Layer::same;
      layer.groups = workload == depthwise ? layer.in_c : 1;
      layer.dilation = workload == dilated ? size(2, 4) : 1;
    }
    const bool small = layer.macs() < 2e9 * batch && layer.inputs() + layer.outputs() < 8e6 * batch;
    if (small && seen.insert(layer.deployed()).second) layers.push_back(layer.deployed());
  }
  return layers;
}

void check_runnable(const graph::Layer& layer) {
  if (layer.dtype != graph::Dtype::float32)
    fail("only float32 layers can be timed, not {}", graph::dtype_names[static_cast<int>(layer.dtype)]);
  if (layer.inputs() + layer.outputs() + layer.weights() > 1e9)
    fail("this layer needs over 4 GB, which is too much to time");
  if (layer.has_window() && !layer.has_weights() && layer.padding > layer.kernel / 2)
    fail("a pool's padding can be at most half its kernel");
}

}  // namespace archcast::measure
