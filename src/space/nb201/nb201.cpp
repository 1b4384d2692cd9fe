#include "space/nb201/nb201.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "space/features.hpp"

namespace archcast::space {
namespace {

enum Operation : std::uint8_t { input, output, none, skip, conv1, conv3, pool, operation_count };

struct Edge {
  int from;
  int to;
};
/// Edge i is node i + 1.
constexpr std::array<Edge, 6> edges{{{0, 1}, {0, 2}, {1, 2}, {0, 3}, {1, 3}, {2, 3}}};
constexpr int image_side = 32;
constexpr int cell_stages = 3;
constexpr int stage_cells = 5;

Space::Shape nb201_shape() {
  Space::Shape shape{
      .operations = {"input", "output", "none", "skip_connect", "nor_conv_1x1", "nor_conv_3x3", "avg_pool_3x3"},
      .nodes = edges.size() + 2,
      .choices = std::vector<Choices>(edges.size() + 2, op_range(none, operation_count)),
      .shared_arcs = Arcs{{0, 1}, {0, 2}, {0, 4}, {1, 3}, {1, 5}, {2, 6}, {3, 6}, {4, 7}, {5, 7}, {6, 7}},
      .fixed_resolution = image_side,
      .stages = cell_stages};
  shape.full = {input, skip, skip, skip, skip, skip, skip, output};
  shape.choices.front() = {input};
  shape.choices.back() = {output};
  return shape;
}

int relu_conv_bn(graph::GraphBuilder& graph, int x, int channels, int kernel, int stride) {
  return graph.conv_bn(graph.apply(graph::Op::activation, {x}, graph::Activation::relu), channels, kernel, stride,
                       graph::Activation::none);
}

/// Dead edges are built too, as the benchmark runs them. A state that nothing reaches is zero, and the input stands in
/// for it: the shapes and costs are the same.
int add_cell(graph::GraphBuilder& graph, int x, const Choices& ops, int stage) {
  std::array<std::optional<int>, 4> states{x};
  for (int edge = 0; edge < edges.size(); ++edge) {
    const int op = ops[edge + 1];
    if (op == none) continue;
    graph.enter(edge + 1, stage);
    int y = states[edges[edge].from].value_or(graph::GraphBuilder::zeros_like(x));
    if (op == conv1 || op == conv3) y = relu_conv_bn(graph, y, graph.channels(x), op == conv1 ? 1 : 3, 1);
    if (op == pool) y = graph.append({.op = graph::Op::avg_pool2d, .out_c = 0, .kernel = 3, .padding = 1}, {y});
    auto& sum = states[edges[edge].to];
    sum = graph.apply(graph::Op::add,
                      sum ? std::vector{*sum, y} : std::vector{y});  // the benchmark adds the first to zero
  }
  graph.enter(-1, stage);
  return states.back().value_or(graph::GraphBuilder::zeros_like(x));
}

int add_reduction(graph::GraphBuilder& graph, int x) {
  const int channels = 2 * graph.channels(x);
  const int main = relu_conv_bn(graph, relu_conv_bn(graph, x, channels, 3, 2), channels, 3, 1);
  const int pooled = graph.append({.op = graph::Op::avg_pool2d, .out_c = 0, .kernel = 2, .stride = 2}, {x});
  return graph.apply(graph::Op::add, {main, graph.append({.out_c = channels}, {pooled})});
}

class Nb201 final : public Space {
 public:
  explicit Nb201(const SpaceSpec& spec) : Space(spec, nb201_shape()) {}

  Architecture parse(std::string_view text) const override {
    const std::string plain = lower(replace_all(std::string(trim(text)), " ", ""));
    Strings tokens;
    for (const auto token : split(plain, '|')) {
      if (!token.empty() && token != "+") tokens.emplace_back(token);
    }
    if (tokens.size() != edges.size()) {
      fail("{} is not in nb201, which is written |op~0|+|op~0|op~1|+|op~0|op~1|op~2|", excerpt(text));
    }
    const Strings known(shape().operations.begin() + none, shape().operations.end());
    Choices ops{input};
    for (int edge = 0; edge < edges.size(); ++edge) {
      const auto parts = split(tokens[edge], '~');
      const auto op = position(known, parts[0]);
      if (!op) fail("operation {} on edge {} is not in nb201 ({})", excerpt(parts[0]), edge + 1, listing(known));
      if (parts.size() != 2 || parse_integer(parts[1]) != edges[edge].from) {
        fail("{} on edge {} must end in ~{}", excerpt(tokens[edge]), edge + 1, edges[edge].from);
      }
      ops.push_back(none + *op);
    }
    ops.push_back(output);
    return {ops};
  }

  std::string format(const Choices& ops) const override {
    const auto op = [&](int node) { return shape().operations[ops[node]]; };
    return fmt::format("|{}~0|+|{}~0|{}~1|+|{}~0|{}~1|{}~2|", op(1), op(2), op(3), op(4), op(5), op(6));
  }

  std::string script_parser() const override {
    return R"(
    tokens = text.replace("|+|", "|").strip("|").split("|")
    sources = ["~0", "~0", "~1", "~0", "~1", "~2"]
    if len(tokens) != len(sources):
        raise AssertionError("expected |op~0|+|op~0|op~1|+|op~0|op~1|op~2|, but got: " + text)
    ops = [0]
    for edge, token in enumerate(tokens):
        if token[-2:] != sources[edge] or token[:-2] not in self.operations[2:]:
            raise AssertionError("the token " + token + " is not valid on edge " + str(edge + 1) + " of: " + text)
        ops.append(self.operations.index(token[:-2]))
    return ops + [1]
)";
  }

  graph::Graph build_graph(const Architecture& architecture) const override {
    graph::GraphBuilder graph(image_side, 3);
    int x = graph.conv_bn(graph::PlacedLayer::image, 16, 3, 1, graph::Activation::none);
    for (int stage = 0; stage < cell_stages; ++stage) {
      graph.enter(-1, stage);
      if (stage > 0) x = add_reduction(graph, x);
      for (int cell = 0; cell < stage_cells; ++cell) x = add_cell(graph, x, architecture.choices, stage);
    }
    graph.enter(-1, -1);
    x = graph.apply(graph::Op::global_pool, {graph.apply(graph::Op::batch_norm, {x}, graph::Activation::relu)});
    graph.append({.op = graph::Op::dense, .out_c = 10, .bias = true}, {x});
    return std::move(graph).finish();
  }

  std::vector<Trait> traits(const Architecture& architecture) const override {
    std::vector<Trait> traits;
    for (int edge = 0; edge < edges.size(); ++edge) {
      const int op = architecture.choices[edge + 1];
      traits.push_back({.name = fmt::format("edge {}→{}", edges[edge].from, edges[edge].to),
                        .choices = {{op, shape().operations[op]}}});
    }
    return traits;
  }

  /// Each operation is a node, and `none` is left out.
  Sketch sketch(const Architecture& architecture) const override {
    Sketch sketch;
    std::vector<int> drawn_as;
    for (const int op : architecture.choices) {
      drawn_as.push_back(op == none ? -1 : static_cast<int>(sketch.nodes.size()));
      if (op != none) sketch.nodes.push_back({shape().operations[op], op});
    }
    for (const auto& [from, to] : arcs(architecture)) {
      if (drawn_as[from] >= 0 && drawn_as[to] >= 0) sketch.arcs.emplace_back(drawn_as[from], drawn_as[to]);
    }
    return sketch;
  }

  FeatureTables feature_tables() const override {
    constexpr int carriers = operation_count - skip;
    const SumTable costs = cost_sums(*this, false);
    const SumTable counts =
        tally(*this, "counts", carriers, [](int, int op, int column) { return op == skip + column; });
    const SumTable choices = tally(*this, "edges", edges.size() * carriers, [](int node, int op, int column) {
      return node == 1 + (column / carriers) && op == skip + (column % carriers);
    });
    FeatureTables tables{{costs, counts},
                         {.paths = {{4}, {1, 5}, {2, 6}, {1, 3, 6}},
                          .counted_sets = {{skip}, {conv1}, {conv3}, {pool}, {conv1, conv3}}}};
    for (SumTable table : {costs, counts, choices}) {
      table.name.insert(0, "live ");
      table.live = true;
      tables.sums.push_back(std::move(table));
    }
    for (int members = 1; members < 1 << carriers; ++members) {
      Choices& set = tables.paths.live_sets.emplace_back();
      for (int bit = 0; bit < carriers; ++bit) {
        if ((members >> bit & 1) != 0) set.push_back(skip + bit);
      }
    }
    return tables;
  }
};

}  // namespace

SpacePtr make_nb201(const SpaceSpec& spec) { return std::make_shared<Nb201>(spec); }

}  // namespace archcast::space
