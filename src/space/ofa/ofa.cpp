#include "space/ofa/ofa.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "space/features.hpp"
#include "space/ofa/description.hpp"
#include "space/ofa/narrowing.hpp"

namespace archcast::space {

int ofa::depth_of(const Choices& choices, int stage) {
  const auto first = choices.begin() + (stage * stage_slots);
  const auto end = first + std::min<std::ptrdiff_t>(stage_slots, choices.end() - first);
  return static_cast<int>(end - first - std::count(first, end, empty_node));
}

namespace {

using ofa::depth_of, ofa::round8, ofa::depths, ofa::expansion_of, ofa::kernel_of, ofa::stage_slots;

struct Stage {
  int width;
  int stride;
  graph::Activation activation;
  bool squeeze_excite;
};

/// What sets MobileNetV3 and ProxylessNAS apart. Widths are before the multiplier.
struct Backbone {
  bool proxyless;
  double multiplier;
  std::vector<Stage> stages;

  int slots() const { return proxyless ? ofa::slots + 1 : ofa::slots; }
};

/// The choices that a config has kept, as positions in ofa::kernels, ofa::expansions and ofa::depths.
struct Kept {
  Choices kernels, expansions, depths;
  Choices stage_kernels;  ///< If not empty, each stage has this kernel alone.
  bool compound;          ///< A stage's depth sets its expansions: 3 at depth 2, 4 at depth 3, and 6 at depth 4.
  NumberVariable resolution;
  SpaceSpec spec;

  Kept(const SpaceSpec& given, std::size_t stages) {
    ofa::Narrowing narrowing(given, {"kernels", "expansions", "depths", "stage_kernels", "compound"});
    kernels = narrowing.kept("kernels", {ofa::kernels.begin(), ofa::kernels.end()});
    expansions = narrowing.kept("expansions", {ofa::expansions.begin(), ofa::expansions.end()});
    depths = narrowing.kept("depths", {ofa::depths.begin(), ofa::depths.end()});
    stage_kernels = narrowing.for_each_stage("stage_kernels", {ofa::kernels.begin(), ofa::kernels.end()}, stages);
    compound = narrowing.flag("compound");
    resolution = narrowing.resolution();
    spec = narrowing.spec();
    if (compound) std::erase_if(depths, [&](int depth) { return std::ranges::count(expansions, depth) == 0; });
    if (depths.empty())
      fail("compound pairs the depths 2, 3 and 4 with the expansions 3, 4 and 6, and no pair is left");
  }

  Choices operations_in(int stage) const {
    Choices operations;
    for (const int kernel : stage_kernels.empty() ? kernels : Choices{stage_kernels[stage]}) {
      for (const int expansion : expansions) operations.push_back((3 * kernel) + expansion);
    }
    return operations;
  }
};

Space::Shape ofa_shape(const Backbone& backbone, const Kept& kept) {
  const int slots = backbone.slots();
  Space::Shape shape{.nodes = slots,
                     .numbers = {kept.resolution},
                     .shared_arcs = chain_arcs(slots),
                     .batch_norm_epsilon = backbone.proxyless ? 1e-3 : 1e-5,
                     .width = backbone.multiplier,
                     .stages = static_cast<int>(backbone.stages.size()),
                     .full = Choices(slots, 0),
                     .largest = Choices(slots, 8)};
  for (int op = 0; op < 9; ++op) shape.operations.push_back(fmt::format("{}-{}", kernel_of(op), expansion_of(op)));
  for (int slot = 0; slot < slots; ++slot) {
    Choices& choices = shape.choices.emplace_back();
    if (slot % stage_slots >= depths[kept.depths.front()]) choices.push_back(empty_node);
    if (slot % stage_slots < depths[kept.depths.back()])
      std::ranges::copy(kept.operations_in(slot / stage_slots), std::back_inserter(choices));
  }
  return shape;
}

class Ofa final : public Space {
 public:
  Ofa(Backbone backbone, Kept kept)
      : Space(kept.spec, ofa_shape(backbone, kept)), backbone_(std::move(backbone)), kept_(std::move(kept)) {}

  Architecture parse(std::string_view text) const override {
    Architecture result = ofa::parse(text, *this);
    if (result.numbers.front() != unstated) numbers().front().check(result.numbers.front());
    for (int stage = 0; stage < shape().stages && !spec().settings.is_null(); ++stage) {
      if (!is_kept(result.choices, stage))
        fail("stage {} has a depth, kernel or expansion that the config's space leaves out: {}", stage + 1,
             dump(spec().settings, -1));
    }
    return result;
  }

  std::string format(const Choices& ops) const override {
    std::string text;
    for (int slot = 0; slot < nodes(); ++slot) {
      if (slot > 0) text += '_';
      if (ops[slot] == empty_node) {
        text += "0-0-0";
      } else {
        text.append({static_cast<char>('0' + depth_of(ops, slot / stage_slots)), '-'})
            .append(shape().operations[ops[slot]]);
      }
    }
    return text;
  }

  std::vector<Trait> traits(const Architecture& architecture) const override {
    return ofa::mobile_traits(architecture);
  }
  Sketch sketch(const Architecture& architecture) const override { return ofa::mobile_sketch(architecture); }

  std::string script_parser() const override {
    return R"(
    tokens = text.split("_")
    if len(tokens) != self.node_count:
        raise AssertionError("expected " + str(self.node_count) + " tokens d-k-e joined by _, but got: " + text)
    ops: List[int] = []
    for slot, token in enumerate(tokens):
        depth = tokens[slot - slot % 4][:2]
        used = depth in (["2-", "3-", "4-"] if slot < 20 else ["1-"]) and slot % 4 < int(depth[:1])
        if used and token[:2] == depth and token[2:] in self.operations:
            ops.append(self.operations.index(token[2:]))
        elif not used and slot % 4 > 0 and token == "0-0-0":
            ops.append(-1)
        else:
            raise AssertionError("the token " + token + " is not valid in slot " + str(slot + 1) + " of: " + text)
    return ops
)";
  }

  bool valid(const Choices& ops) const override {
    if (!Space::valid(ops)) return false;
    for (int slot = 1; slot < nodes(); ++slot) {
      if (slot % stage_slots != 0 && ops[slot - 1] == empty_node && ops[slot] != empty_node) return false;
    }
    for (int stage = 0; stage < shape().stages && !spec().settings.is_null(); ++stage) {
      if (!is_kept(ops, stage)) return false;
    }
    return true;
  }

  /// As OFA samples: every depth, kernel and expansion is equally likely.
  Architecture sample(Rng& rng) const override {
    Architecture result{Choices(nodes(), empty_node), {rng.pick(numbers().front().grid)}};
    for (int stage = 0; stage < shape().stages; ++stage) {
      const Choices operations = kept_.operations_in(stage);
      std::generate_n(result.choices.begin() + (stage * stage_slots),
                      stage < ofa::stages ? depths[rng.pick(kept_.depths)] : 1, [&] { return rng.pick(operations); });
    }
    couple(result.choices);
    return result;
  }

  std::optional<Architecture> repair(Architecture point, Rng& rng) const override {
    couple(point.choices);
    return Space::repair(std::move(point), rng);
  }

  graph::Graph build_graph(const Architecture& architecture) const override {
    graph::GraphBuilder graph(resolution(architecture.numbers), 3);
    int x = add_stem(graph);
    for (int slot = 0; slot < nodes(); ++slot) {
      const int op = architecture.choices[slot];
      if (op == empty_node) continue;
      const Stage& stage = backbone_.stages[slot / stage_slots];
      const bool first = slot % stage_slots == 0;
      graph.enter(slot, slot / stage_slots);
      x = ofa::add_block(graph, x,
                         {round8(graph.channels(x) * expansion_of(op)), scaled(stage.width), kernel_of(op),
                          first ? stage.stride : 1, stage.activation, stage.squeeze_excite, !first});
    }
    for (const graph::Layer& layer : head()) {
      graph.enter(-1, -1);
      x = graph.append(layer, {x});
    }
    return std::move(graph).finish();
  }

  std::string subnet_arguments(const Architecture& architecture) const override {
    return ofa::format_dict(architecture);
  }
  std::vector<WeightNames> weight_names(const graph::Graph& graph) const override {
    return ofa::checkpoint_names(graph, backbone_.proxyless);
  }

  FeatureTables feature_tables() const override {
    const int slots = nodes();
    const int stages = shape().stages;
    const auto size = [](int op, int kind) { return std::array{1, kernel_of(op), expansion_of(op)}[kind]; };
    SumTable slot_sizes = tally(*this, "slot sizes", slots * 3, [&](int slot, int op, int column) {
      return column / 3 != slot ? 0 : (column % 3 == 0 ? 1 : std::log(size(op, column % 3) / 2.0));
    });
    SumTable stage_sums = tally(*this, "stage sums", stages * 3, [&](int slot, int op, int column) {
      return column / 3 == slot / stage_slots ? size(op, column % 3) : 0;
    });
    SumTable sums = tally(*this, "sums", 3, [&](int /*slot*/, int op, int column) { return size(op, column); });
    stage_sums.logarithm = sums.logarithm = true;
    SumTable stage_counts = tally(*this, "stage counts", stages * 6, [](int slot, int op, int column) {
      return column / 6 == slot / stage_slots && (column % 6 == op / 3 || column % 6 == 3 + (op % 3));
    });
    return {{cost_sums(*this, false), cost_sums(*this, true), slot_sizes, stage_sums, sums, stage_counts}};
  }

 private:
  int scaled(int width) const { return round8(width * backbone_.multiplier); }

  int add_stem(graph::GraphBuilder& graph) const {
    const bool proxyless = backbone_.proxyless;
    const int width = scaled(proxyless ? 32 : 16);
    const int x = graph.conv_bn(graph::PlacedLayer::image, width, 3, 2,
                                proxyless ? graph::Activation::relu6 : graph::Activation::hswish);
    graph.enter(-1, -1);
    return ofa::add_block(graph, x,
                          {.middle = width,
                           .width = scaled(16),
                           .activation = backbone_.stages.front().activation,
                           .residual = !proxyless});
  }

  std::vector<graph::Layer> head() const {
    const graph::Layer pool{.op = graph::Op::global_pool, .out_c = 0};
    const graph::Layer classifier{.op = graph::Op::dense, .out_c = 1000, .bias = true};
    if (backbone_.proxyless)
      return {{.out_c = scaled(1280), .batch_norm = true, .activation = graph::Activation::relu6}, pool, classifier};
    return {{.out_c = scaled(960), .batch_norm = true, .activation = graph::Activation::hswish},
            pool,
            {.out_c = scaled(1280), .activation = graph::Activation::hswish},
            classifier};
  }

  /// In a compound space, gives the slots the expansion that goes with their stage's depth.
  void couple(Choices& ops) const {
    for (int slot = 0; slot < ofa::slots && kept_.compound; ++slot) {
      if (ops[slot] != empty_node) ops[slot] += depth_of(ops, slot / stage_slots) - depths.front() - (ops[slot] % 3);
    }
  }

  /// Whether a stage keeps to the choices that the config has left.
  bool is_kept(const Choices& ops, int stage) const {
    const int depth = depth_of(ops, stage);
    const bool varies = stage < ofa::stages;
    if (varies && std::ranges::count(kept_.depths, depth - depths.front()) == 0) return false;
    const Choices allowed = kept_.operations_in(stage);
    return std::ranges::all_of(std::span(ops).subspan(stage * stage_slots, depth), [&](int op) {
      return std::ranges::count(allowed, op) > 0 && !(kept_.compound && varies && op % 3 != depth - depths.front());
    });
  }

  Backbone backbone_;
  Kept kept_;
};

}  // namespace

int ofa::add_block(graph::GraphBuilder& graph, int input, const Block& block) {
  int x = block.middle == graph.channels(input) ? input : graph.conv_bn(input, block.middle, 1, 1, block.activation);
  x = graph.conv_bn(x, block.middle, block.kernel, block.stride, block.activation, block.middle);
  if (block.squeeze_excite) x = graph.squeeze_excite(x, round8(std::floor(block.middle / 4.0)));
  x = graph.conv_bn(x, block.width, 1, 1, graph::Activation::none);
  return block.residual ? graph.apply(graph::Op::add, {x, input}) : x;
}

SpacePtr make_ofa(const SpaceSpec& spec, double width) {
  using enum graph::Activation;
  const Backbone backbone{false,
                          width,
                          {{24, 2, relu, false},
                           {40, 2, relu, true},
                           {80, 2, hswish, false},
                           {112, 1, hswish, true},
                           {160, 2, hswish, true}}};
  return std::make_shared<Ofa>(backbone, Kept(spec, backbone.stages.size()));
}

SpacePtr make_ofa_proxyless(const SpaceSpec& spec) {
  using enum graph::Activation;
  const Backbone backbone{
      true, 1.3, {{24, 2, relu6}, {40, 2, relu6}, {80, 2, relu6}, {96, 1, relu6}, {192, 2, relu6}, {320, 1, relu6}}};
  return std::make_shared<Ofa>(backbone, Kept(spec, backbone.stages.size()));
}

}  // namespace archcast::space
