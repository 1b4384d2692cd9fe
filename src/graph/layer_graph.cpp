#include "graph/layer_graph.hpp"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/range/iterator_range.hpp>

namespace archcast::graph {
namespace {

struct Vertex {
  Layer layer;
  int node = -1;
  int stage = -1;
  int block = 0;
  bool reads_image = false;
};

}  // namespace

Costs& Costs::operator+=(const Layer& layer) {
  macs += layer.macs();
  parameters += layer.parameters();
  if (layer.has_weights() || layer.has_window() || layer.op == Op::global_pool) {
    traffic += layer.inputs() + layer.outputs() + layer.weights();
  }
  if (layer.depthwise()) depthwise_macs += layer.macs();
  return *this;
}

struct LayerGraph::Graph {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Vertex> flow;
};

LayerGraph::LayerGraph(int resolution, int channels)
    : graph_(std::make_unique<Graph>()),
      image_{.op = Op::activation, .in_h = resolution, .in_w = resolution, .in_c = channels, .out_c = channels} {}
LayerGraph::~LayerGraph() = default;
LayerGraph::LayerGraph(LayerGraph&&) noexcept = default;

void LayerGraph::enter(int node, int stage) {
  node_ = node;
  stage_ = stage;
  ++block_;
}

int LayerGraph::append(Layer layer, const std::vector<int>& inputs) {
  auto& flow = graph_->flow;
  const Layer source = inputs.front() == image ? image_ : flow[inputs.front()].layer;
  layer.in_h = source.out_h();
  layer.in_w = source.out_w();
  layer.in_c = source.out_c;
  if (layer.out_c == 0) layer.out_c = layer.in_c;
  const auto vertex = boost::add_vertex({layer, node_, stage_, block_}, flow);
  for (const int input : inputs) {
    if (input != image) boost::add_edge(input, vertex, flow);
  }
  flow[vertex].reads_image = std::ranges::count(inputs, image) > 0;
  return static_cast<int>(vertex);
}

int LayerGraph::conv_bn(int input, int channels, int kernel, int stride, Activation activation, int groups) {
  return append({.out_c = channels,
                 .kernel = kernel,
                 .stride = stride,
                 .padding = kernel / 2,
                 .groups = groups,
                 .batch_norm = true,
                 .activation = activation},
                {input});
}

int LayerGraph::apply(Op op, const std::vector<int>& inputs, Activation activation) {
  return append({.op = op, .out_c = 0, .activation = activation}, inputs);
}

int LayerGraph::squeeze_excite(int input, int squeezed) {
  int gate = apply(Op::global_pool, {input});
  gate = append({.out_c = squeezed, .bias = true, .activation = Activation::relu}, {gate});
  gate = append({.out_c = channels(input), .bias = true, .activation = Activation::hsigmoid}, {gate});
  return apply(Op::mul, {input, gate});
}

int LayerGraph::channels(int id) const { return id == image ? image_.out_c : graph_->flow[id].layer.out_c; }

std::vector<PlacedLayer> LayerGraph::layers() const {
  const auto& flow = graph_->flow;
  std::vector<PlacedLayer> result;
  for (const auto vertex : boost::make_iterator_range(boost::vertices(flow))) {
    const auto [first, last] = boost::inv_adjacent_vertices(vertex, flow);
    result.push_back({flow[vertex].layer, {first, last}, flow[vertex].node, flow[vertex].stage, flow[vertex].block});
    if (flow[vertex].reads_image) result.back().inputs.insert(result.back().inputs.begin(), image);
  }
  return result;
}

Costs LayerGraph::costs() const {
  Costs total;
  for (const auto vertex : boost::make_iterator_range(boost::vertices(graph_->flow)))
    total += graph_->flow[vertex].layer;
  return total;
}

std::vector<std::vector<int>> LayerGraph::last_uses() const {
  const auto& flow = graph_->flow;
  std::vector<std::vector<int>> result(boost::num_vertices(flow));
  for (std::size_t vertex = 0; vertex + 1 < result.size(); ++vertex) {
    const auto [first, last] = boost::adjacent_vertices(vertex, flow);
    result[first == last ? vertex : *std::max_element(first, last)].push_back(static_cast<int>(vertex));
  }
  return result;
}

std::vector<Layer> deployed_layers(const LayerGraph& graph, int batch) {
  std::vector<Layer> layers;
  for (const PlacedLayer& placed : graph.layers()) layers.emplace_back(placed.layer.deployed()).batch = batch;
  return layers;
}

}  // namespace archcast::graph
