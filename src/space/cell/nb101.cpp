#include <algorithm>
#include <numeric>

#include "space/cell/cell_space.hpp"

namespace archcast::space {
namespace {

enum Nb101Operation : std::uint8_t { conv3x3 = cell_ends, conv1x1, maxpool3x3 };

constexpr int stacks = 3;
constexpr int stack_cells = 3;
constexpr int stem_channels = 128;

/// Builds one cell of the network.
class Nb101CellBuilder {
 public:
  Nb101CellBuilder(const Cell& cell, graph::GraphBuilder& network, int stage)
      : cell_(cell), graph_(cell.graph()), output_(cell.size() - 1), network_(network), stage_(stage) {}

  int add(int input, int channels) {
    const std::vector<int> widths = node_channels(channels);
    std::vector<int> results{input};
    for (int node = 1; node < output_; ++node) {
      network_.enter(node, stage_);
      std::optional<int> sum;
      for (const std::size_t source : sources_of(graph_, node))
        sum = plus(sum, source == 0 ? convolve(input, widths[node], 1) : truncate(results[source], widths[node]));
      results.push_back(apply_operation(cell_.operations[node], *sum));
    }
    network_.enter(output_, stage_);
    std::vector<int> parts;
    for (const std::size_t source : sources_of(graph_, output_)) {
      if (source != 0) parts.push_back(results[source]);
    }
    std::optional<int> joined;
    if (parts.size() == 1) joined = parts.front();
    if (parts.size() > 1)
      joined = network_.append({.op = graph::Op::concat, .out_c = channels, .kernel = static_cast<int>(parts.size())},
                               parts);
    return boost::edge(0, output_, graph_).second ? plus(joined, convolve(input, channels, 1)) : *joined;
  }

 private:
  /// The nodes that feed the output share its channels, and the first ones take the remainder. Any other node is as
  /// wide as the widest that it feeds.
  std::vector<int> node_channels(int channels) const {
    std::vector<int> feeding;
    for (const std::size_t source : sources_of(graph_, output_)) {
      if (source != 0) feeding.push_back(static_cast<int>(source));
    }
    std::vector<int> widths(cell_.size());
    const int count = static_cast<int>(feeding.size());
    for (int at = 0; at < count; ++at) widths[feeding[at]] = (channels / count) + (at < channels % count ? 1 : 0);
    for (int node = output_ - 1; node > 0; --node) {
      if (widths[node] > 0) continue;
      for (const std::size_t target : targets_of(graph_, node)) widths[node] = std::max(widths[node], widths[target]);
    }
    return widths;
  }

  int convolve(int x, int channels, int kernel) {
    return network_.conv_bn(x, channels, kernel, 1, graph::Activation::relu);
  }
  int plus(std::optional<int> sum, int x) { return sum ? network_.apply(graph::Op::add, {*sum, x}) : x; }
  /// A concat with one input stands for dropping the extra channels.
  int truncate(int x, int channels) {
    return network_.channels(x) == channels ? x : network_.append({.op = graph::Op::concat, .out_c = channels}, {x});
  }
  int apply_operation(int operation, int x) {
    if (operation != maxpool3x3) return convolve(x, network_.channels(x), operation == conv3x3 ? 3 : 1);
    return network_.append({.op = graph::Op::max_pool2d, .out_c = 0, .kernel = 3, .padding = 1}, {x});
  }

  const Cell& cell_;
  CellGraph graph_;
  int output_;
  graph::GraphBuilder& network_;
  int stage_;
};

class Nb101 final : public CellSpace {
 public:
  explicit Nb101(const SpaceSpec& spec)
      : CellSpace(spec, {.operations = {"conv3x3-bn-relu", "conv1x1-bn-relu", "maxpool3x3"},
                         .max_nodes = 7,
                         .max_edges = 9,
                         .weights = {9, 1, 0},
                         .stages = stacks,
                         .resolution = 32}) {}

  graph::Graph build_graph(const Architecture& architecture) const override {
    const Cell cell = cell_of(architecture.choices);
    graph::GraphBuilder network(shape().fixed_resolution, 3);
    int x = network.conv_bn(graph::PlacedLayer::image, stem_channels, 3, 1, graph::Activation::relu);
    for (int stack = 0; stack < stacks; ++stack) {
      network.enter(-1, stack);
      if (stack > 0) x = network.append({.op = graph::Op::max_pool2d, .out_c = 0, .kernel = 2, .stride = 2}, {x});
      Nb101CellBuilder builder(cell, network, stack);
      for (int count = 0; count < stack_cells; ++count) x = builder.add(x, stem_channels << stack);
    }
    network.enter(-1, -1);
    network.append({.op = graph::Op::dense, .out_c = 10, .bias = true}, {network.apply(graph::Op::global_pool, {x})});
    return std::move(network).finish();
  }

 private:
  /// The numbering decides which nodes take a remainder of channels, so it has to be the benchmark's own. That is the
  /// first in its enumeration: by the adjacency matrix as a binary number, and then by the operations.
  Cell standard_numbering(const Cell& cell) const override {
    std::vector<int> number_of(cell.size());
    std::iota(number_of.begin(), number_of.end(), 0);
    std::pair<std::uint32_t, Choices> least{UINT32_MAX, {}};
    std::vector<int> order(cell.size());
    do {
      std::uint32_t bits = 0;
      for (const auto& [from, to] : cell.arcs) {
        const int row = number_of[from];
        const int column = number_of[to];
        bits |= row < column ? 1U << (row + (column * (column - 1) / 2)) : UINT32_MAX;
      }
      if (bits == UINT32_MAX || bits > least.first) continue;
      std::pair candidate(bits, cell.operations);
      for (int node = 0; node < cell.size(); ++node) candidate.second[number_of[node]] = cell.operations[node];
      if (candidate >= least) continue;
      least = std::move(candidate);
      for (int node = 0; node < cell.size(); ++node) order[number_of[node]] = node;
    } while (std::next_permutation(number_of.begin() + 1, number_of.end() - 1));
    return cell.renumbered(order);
  }
};

}  // namespace

SpacePtr make_nb101(const SpaceSpec& spec) { return std::make_shared<Nb101>(spec); }

}  // namespace archcast::space
