#include "space/ofa/resnet.hpp"

#include <algorithm>
#include <cmath>

#include <map>
#include "core/error.hpp"
#include "space/features.hpp"
#include "space/ofa/description.hpp"
#include "space/ofa/narrowing.hpp"
#include "space/ofa/ofa.hpp"

namespace archcast::space {
namespace resnet {
namespace {

/// The choices that a config has kept, as positions among all.
struct KeptChoices {
  Choices depths, expansions, widths;
  NumberVariable resolution;
  SpaceSpec spec;

  explicit KeptChoices(const SpaceSpec& given) {
    ofa::Narrowing narrowing(given, {"depths", "expansions", "widths"});
    depths = narrowing.kept("depths", {0, 1, 2});
    expansions = narrowing.kept("expansions", {resnet::expansions.begin(), resnet::expansions.end()});
    widths = narrowing.kept("widths", {resnet::widths.begin(), resnet::widths.end()});
    resolution = narrowing.resolution();
    spec = narrowing.spec();
  }
};

Space::Shape resnet_shape(const KeptChoices& kept) {
  Space::Shape shape{
      .nodes = node_count, .numbers = {kept.resolution}, .shared_arcs = chain_arcs(node_count), .stages = stages};
  for (const double expansion : expansions) shape.operations.push_back(fmt::format("expansion {}", expansion));
  for (const double width : widths) shape.operations.push_back(fmt::format("width {}", width));
  shape.operations.emplace_back("residual stem");

  Choices any_width = kept.widths;
  for (std::int16_t& width : any_width) width += first_width;
  const auto add_width = [&](std::vector<int> cost_inputs) {
    shape.choices.push_back(any_width);
    shape.cost_inputs.push_back(std::move(cost_inputs));
    shape.largest.push_back(stem_residual - 1);
  };
  // Such a node is in use from this depth on.
  const auto add_block = [&](int depth, const Choices& operations, std::int16_t largest, std::vector<int> cost_inputs) {
    Choices& choices = shape.choices.emplace_back(kept.depths.back() >= depth ? operations : Choices());
    if (kept.depths.front() < depth) choices.insert(choices.begin(), empty_node);
    shape.cost_inputs.push_back(std::move(cost_inputs));
    shape.largest.push_back(largest);
  };
  add_width({});
  add_block(most_depth, {stem_residual}, stem_residual, {stem_width_node});
  add_width({stem_width_node});
  for (int stage = 0; stage < stages; ++stage) {
    add_width({});
    for (int block = 0; block < base_blocks[stage] + most_depth; ++block) {
      std::vector<int> cost_inputs{width_node(stage)};
      if (block == 0) cost_inputs.push_back(stage == 0 ? stem_end_node : width_node(stage - 1));
      add_block(block + 1 - base_blocks[stage], kept.expansions, first_width - 1, cost_inputs);
    }
  }
  shape.full = shape.largest;
  return shape;
}

int add_bottleneck(graph::GraphBuilder& graph, int input, int width, double expansion, int stride, bool projects) {
  using enum graph::Activation;
  int shortcut = input;
  if (stride > 1)
    shortcut = graph.append(
        {.op = graph::Op::avg_pool2d, .out_c = 0, .kernel = stride, .stride = stride, .padding = graph::Layer::same},
        {input});
  if (projects) shortcut = graph.conv_bn(shortcut, width, 1, 1, none);
  // Python rounds halves to even, and so does nearbyint.
  const int middle = ofa::round8(std::nearbyint(width * expansion));
  const int x = graph.conv_bn(graph.conv_bn(input, middle, 1, 1, relu), middle, 3, stride, relu);
  return graph.apply(graph::Op::add, {graph.conv_bn(x, width, 1, 1, none), shortcut}, relu);
}

class ResNet50 final : public Space {
 public:
  explicit ResNet50(KeptChoices kept) : Space(kept.spec, resnet_shape(kept)), kept_(std::move(kept)) {}

  Architecture parse(std::string_view text) const override {
    Architecture result = resnet::parse(text);
    if (result.numbers.front() != unstated) numbers().front().check(result.numbers.front());
    if (!valid(result.choices))
      fail("it has a depth, expansion or width that the config's space leaves out: {}", dump(spec().settings, -1));
    return result;
  }
  std::string format(const Choices& choices) const override { return resnet::format(choices); }
  std::string subnet_arguments(const Architecture& architecture) const override { return format_dict(architecture); }

  std::vector<Trait> traits(const Architecture& architecture) const override {
    return ofa::resnet_traits(architecture);
  }
  Sketch sketch(const Architecture& architecture) const override { return ofa::resnet_sketch(architecture); }

  std::string script_parser() const override {
    return R"(
    parts = [part[1:].split("-") for part in text.split("_")]
    if len(parts) != 3 or len(parts[0]) != 5 or len(parts[1]) != 18 or len(parts[2]) != 6:
        raise AssertionError("expected 5 depths, 18 expansions and 6 widths, as in d0-..._e0.2-..._w0-..., but got: " + text)
    depths = [["0", "1", "2"].index(token) for token in parts[0]]
    widths = [3 + ["0", "1", "2"].index(token) for token in parts[2]]
    ops = [widths[0], 6 if depths[0] == 2 else -1, widths[1]]
    entry = 0
    for stage, base in enumerate([2, 2, 4, 2]):
        ops.append(widths[stage + 2])
        for block in range(base + 2):
            ops.append(["0.2", "0.25", "0.35"].index(parts[1][entry]) if block < base + depths[stage + 1] else -1)
            entry += 1
    return ops
)";
  }

  bool valid(const Choices& choices) const override {
    if (!Space::valid(choices)) return false;
    for (int stage = 0; stage < stages; ++stage) {
      const auto last = choices.begin() + width_node(stage + 1) - 1;
      const auto depth = most_depth - std::count(last - 1, last + 1, empty_node);
      if ((last[-1] == empty_node && *last != empty_node) || std::ranges::count(kept_.depths, depth) == 0) return false;
    }
    return true;
  }

  /// As OFA samples: every depth, expansion and width is equally likely.
  Architecture sample(Rng& rng) const override {
    Architecture result = Space::sample(rng);
    for (int stage = 0; stage < stages; ++stage) {
      const int end = width_node(stage) + 1 + base_blocks[stage] + rng.pick(kept_.depths);
      for (int node = width_node(stage) + 1; node < width_node(stage + 1); ++node)
        result.choices[node] = node < end ? rng.pick(kept_.expansions) : empty_node;
    }
    return result;
  }

  graph::Graph build_graph(const Architecture& architecture) const override {
    constexpr auto relu = graph::Activation::relu;
    const Choices& choices = architecture.choices;
    const auto scaled = [&](int channels, int node) {
      return ofa::round8(channels * widths[choices[node] - first_width]);
    };
    graph::GraphBuilder graph(resolution(architecture.numbers), 3);
    graph.enter(stem_width_node, -1);
    int x = graph.conv_bn(graph::PlacedLayer::image, ofa::round8(scaled(64, stem_width_node) / 2.0), 3, 2, relu);
    graph.enter(stem_residual_node, -1);
    if (choices[stem_residual_node] != empty_node)
      x = graph.apply(graph::Op::add, {graph.conv_bn(x, graph.channels(x), 3, 1, relu), x});
    graph.enter(stem_end_node, -1);
    x = graph.conv_bn(x, scaled(64, stem_end_node), 3, 1, relu);
    x = graph.append({.op = graph::Op::max_pool2d, .out_c = 0, .kernel = 3, .stride = 2, .padding = 1}, {x});
    for (int stage = 0; stage < stages; ++stage) {
      for (int node = width_node(stage) + 1; node < width_node(stage + 1) && choices[node] != empty_node; ++node) {
        const bool first = node == width_node(stage) + 1;
        graph.enter(node, stage);
        x = add_bottleneck(graph, x, scaled(256 << stage, width_node(stage)), expansions[choices[node]],
                           first && stage > 0 ? 2 : 1, first);
      }
    }
    // The head's size follows from the last stage's width.
    graph.enter(width_node(stages - 1), -1);
    graph.append({.op = graph::Op::dense, .out_c = 1000, .bias = true}, {graph.apply(graph::Op::global_pool, {x})});
    return std::move(graph).finish();
  }

  /// The names in the state dict of OFA's `OFAResNets`.
  std::vector<WeightNames> weight_names(const graph::Graph& graph) const override {
    std::vector<WeightNames> names;
    std::map<int, int> convolutions;  // Those of each node so far.
    for (const auto& [layer, inputs, node, stage, block, zeroed] : graph.layers) {
      if (layer.op != graph::Op::conv2d) {
        names.push_back({layer.has_weights() ? "classifier.linear.linear" : ""});
        continue;
      }
      std::string name = fmt::format("input_stem.{}{}", node, node == stem_residual_node ? ".conv" : "");
      if (stage >= 0) {
        const int number = convolutions[node]++ + (node == width_node(stage) + 1 ? 0 : 1);
        name = fmt::format("blocks.{}.{}", node - stem_nodes - stage - 1,
                           number == 0 ? "downsample" : fmt::format("conv{}", number));
      }
      names.push_back({name + ".conv.conv", name + ".bn.bn"});
    }
    return names;
  }

  FeatureTables feature_tables() const override {
    const auto stage_of = [](int node) {
      int stage = -1;
      while (node >= width_node(stage + 1)) ++stage;
      return stage;
    };
    // For a stage: the number of its blocks, the sum of their log expansions, and its log width.
    const auto size = [](int op, int kind) {
      const bool block = op < first_width;
      if (kind < 2) return !block ? 0 : (kind == 0 ? 1 : std::log(expansions[op] / expansions[1]));
      return block || op == stem_residual ? 0 : std::log(widths[op - first_width]);
    };
    const SumTable stage_sums = tally(*this, "stage sums", stages * 3, [&](int node, int op, int column) {
      return column / 3 == stage_of(node) ? size(op, column % 3) : 0;
    });
    const SumTable sums = tally(*this, "sums", 3, [&](int /*node*/, int op, int column) { return size(op, column); });
    return {{cost_sums(*this, false), cost_sums(*this, true), stage_sums, sums}};
  }

 private:
  KeptChoices kept_;
};

}  // namespace
}  // namespace resnet

SpacePtr make_ofa_resnet50(const SpaceSpec& spec) {
  return std::make_shared<resnet::ResNet50>(resnet::KeptChoices(spec));
}

}  // namespace archcast::space
