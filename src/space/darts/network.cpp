#include "graph/builder.hpp"
#include "space/darts/genotype.hpp"

namespace archcast::space::darts {
namespace {

using graph::Activation;
using graph::Op;

int rectified(graph::GraphBuilder& graph, int x) { return graph.apply(Op::activation, {x}, Activation::relu); }

int depthwise_then_pointwise(graph::GraphBuilder& graph, int x, int kernel, int stride, int dilation) {
  const int channels = graph.channels(x);
  const graph::Layer depthwise{.out_c = channels,
                               .kernel = kernel,
                               .stride = stride,
                               .padding = dilation * (kernel / 2),
                               .groups = channels,
                               .dilation = dilation};
  return graph.conv_bn(graph.append(depthwise, {rectified(graph, x)}), channels, 1, 1, Activation::none);
}

/// DARTS shifts the second half's input by a pixel, which changes no cost, and which a layer cannot say.
int factorised_reduction(graph::GraphBuilder& graph, int x, int channels) {
  x = rectified(graph, x);
  const int first = graph.conv_bn(x, channels / 2, 1, 2, Activation::none);
  const int second = graph.conv_bn(x, channels / 2, 1, 2, Activation::none);
  return graph.append({.op = Op::concat, .out_c = channels, .kernel = 2}, {first, second});
}

int add_edge(graph::GraphBuilder& graph, int x, int operation, int stride) {
  if (operation == skip) return stride == 1 ? x : factorised_reduction(graph, x, graph.channels(x));
  if (operation < skip)
    return graph.append({.op = operation == max_pool ? Op::max_pool2d : Op::avg_pool2d,
                         .out_c = 0,
                         .kernel = 3,
                         .stride = stride,
                         .padding = 1},
                        {x});
  const int kernel = operation == sep_conv_3 || operation == dil_conv_3 ? 3 : 5;
  if (operation >= dil_conv_3) return depthwise_then_pointwise(graph, x, kernel, stride, 2);
  return depthwise_then_pointwise(graph, depthwise_then_pointwise(graph, x, kernel, stride, 1), kernel, 1, 1);
}

}  // namespace

graph::Graph build_network(const Genotype& genotype) {
  constexpr int cells = 20;
  int channels = 36;
  graph::GraphBuilder graph(image_side, 3);
  int last = graph.conv_bn(graph::PlacedLayer::image, 3 * channels, 3, 1, Activation::none);
  int before = last;
  int stage = 0;
  bool has_reduced = false;
  for (int index = 0; index < cells; ++index) {
    const bool reduces = index == cells / 3 || index == 2 * cells / 3;
    const int cell = reduces ? 1 : 0;
    stage += cell;
    channels *= 1 + cell;
    graph.enter(-1, stage);
    const auto squeezed = [&](int x) { return graph.conv_bn(rectified(graph, x), channels, 1, 1, Activation::none); };
    std::vector<int> states{has_reduced ? factorised_reduction(graph, before, channels) : squeezed(before),
                            squeezed(last)};
    for (int step = 0; step < steps; ++step) {
      std::vector<int> terms;
      for (const Edge& edge : genotype.cells[cell][step]) {
        graph.enter(node_of_sources(cell, step) + 1 + static_cast<int>(terms.size()), stage);
        terms.push_back(add_edge(graph, states[edge.source], edge.operation, reduces && edge.source < 2 ? 2 : 1));
      }
      graph.enter(-1, stage);
      states.push_back(graph.apply(Op::add, terms));
    }
    before = last;
    last = graph.append({.op = Op::concat, .out_c = steps * channels, .kernel = steps},
                        {states.begin() + 2, states.end()});
    has_reduced = reduces;
  }
  graph.enter(-1, -1);
  graph.append({.op = Op::dense, .out_c = 10, .bias = true}, {graph.apply(Op::global_pool, {last})});
  return std::move(graph).finish();
}

}  // namespace archcast::space::darts
