#include "space/ofa.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "space/features.hpp"

namespace archcast {

int ofa::depth_of(const Ops& ops, int stage) {
  const auto first = ops.begin() + (stage * stage_slots);
  return static_cast<int>(stage_slots - std::count(first, first + stage_slots, empty_node));
}

namespace {

using namespace ofa;

struct Stage {
  int width;
  int stride;
  Activation activation;
  bool squeeze_excite;
};

constexpr std::array<Stage, stages> plan{{{24, 2, Activation::relu, false},
                                          {40, 2, Activation::relu, true},
                                          {80, 2, Activation::hswish, false},
                                          {112, 1, Activation::hswish, true},
                                          {160, 2, Activation::hswish, true}}};

/// The nearest multiple of 8, or the next one if that loses over 10%.
int round8(double value) {
  const int nearest = std::max(8, static_cast<int>(value + 4) / 8 * 8);
  return nearest < 0.9 * value ? nearest + 8 : nearest;
}

Space::Shape ofa_shape() {
  Space::Shape shape{.arcs = chain_arcs(slots), .default_resolution = 224, .stages = stages};
  for (int op = 0; op < 9; ++op) shape.operations.push_back(fmt::format("{}-{}", kernel_of(op), expansion_of(op)));
  for (int slot = 0; slot < slots; ++slot) {
    shape.choices.push_back(op_range(slot % stage_slots < depths.front() ? 0 : empty_node, 9));
  }
  for (int resolution = 128; resolution <= 224; resolution += 4) shape.resolutions.push_back(resolution);
  return shape;
}

int add_block(LayerGraph& graph, int input, const Stage& stage, int width, int op, bool first) {
  const int middle = round8(graph.channels(input) * expansion_of(op));
  int x = graph.conv_bn(input, middle, 1, 1, stage.activation);
  x = graph.conv_bn(x, middle, kernel_of(op), first ? stage.stride : 1, stage.activation, middle);
  if (stage.squeeze_excite) {
    int gate = graph.apply(Op::global_pool, {x});
    gate =
        graph.append({.out_c = round8(std::floor(middle / 4.0)), .bias = true, .activation = Activation::relu}, {gate});
    gate = graph.append({.out_c = middle, .bias = true, .activation = Activation::hsigmoid}, {gate});
    x = graph.apply(Op::mul, {x, gate});
  }
  x = graph.conv_bn(x, width, 1, 1, Activation::none);
  return first ? x : graph.apply(Op::add, {x, input});
}

class Ofa final : public Space {
 public:
  Ofa(const SpaceSpec& spec, double width) : Space(spec, ofa_shape()), width_(width) {}

  Architecture parse(std::string_view text) const override {
    Architecture result = ofa::parse(text, name());
    if (result.resolution != 0) check_resolution(result.resolution);
    return result;
  }

  std::string format(const Ops& ops) const override {
    std::string text;
    for (int slot = 0; slot < slots; ++slot) {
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

  std::string script_parser() const override {
    return R"(
    tokens = text.split("_")
    if len(tokens) != self.node_count:
        raise AssertionError("expected 20 tokens d-k-e joined by _, but got: " + text)
    ops: List[int] = []
    for slot, token in enumerate(tokens):
        depth = tokens[slot - slot % 4][:2]
        used = depth in ["2-", "3-", "4-"] and slot % 4 < int(depth[:1])
        if used and token[:2] == depth and token[2:] in self.operations:
            ops.append(self.operations.index(token[2:]))
        elif not used and slot % 4 > 0 and token == "0-0-0":
            ops.append(-1)
        else:
            raise AssertionError("the token " + token + " is not valid in slot " + str(slot + 1) + " of: " + text)
    return ops
)";
  }

  bool valid(const Ops& ops) const override {
    if (!Space::valid(ops)) return false;
    for (int slot = 1; slot < slots; ++slot) {
      if (slot % stage_slots != 0 && ops[slot - 1] == empty_node && ops[slot] != empty_node) return false;
    }
    return true;
  }

  /// As OFA samples: every depth, kernel and expansion is equally likely.
  Architecture sample(Rng& rng) const override {
    Architecture result{Ops(slots, empty_node), rng.pick(shape().resolutions)};
    for (int stage = 0; stage < stages; ++stage) {
      std::generate_n(result.ops.begin() + (stage * stage_slots), rng.pick(depths), [&] { return rng.below(9); });
    }
    return result;
  }

  LayerGraph layer_graph(const Architecture& architecture) const override {
    const auto scaled = [&](int width) { return round8(width * width_); };
    LayerGraph graph(architecture.resolution, 3);
    const int stem = graph.conv_bn(LayerGraph::image, scaled(16), 3, 2, Activation::hswish);
    int x = graph.conv_bn(stem, scaled(16), 3, 1, Activation::relu, scaled(16));
    x = graph.apply(Op::add, {graph.conv_bn(x, scaled(16), 1, 1, Activation::none), stem});
    for (int slot = 0; slot < slots; ++slot) {
      if (architecture.ops[slot] == empty_node) continue;
      const Stage& stage = plan[slot / stage_slots];
      graph.enter(slot, slot / stage_slots);
      x = add_block(graph, x, stage, scaled(stage.width), architecture.ops[slot], slot % stage_slots == 0);
    }
    graph.enter(-1, -1);
    x = graph.apply(Op::global_pool, {graph.conv_bn(x, scaled(960), 1, 1, Activation::hswish)});
    x = graph.append({.out_c = scaled(1280), .activation = Activation::hswish}, {x});
    graph.append({.op = Op::dense, .out_c = 1000, .bias = true}, {x});
    return graph;
  }

  FeatureTables feature_tables() const override {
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
    const Ops full(slots, 0);
    return {
        {cost_table(*this, full, false), cost_table(*this, full, true), slot_sizes, stage_sums, sums, stage_counts}};
  }

 private:
  double width_;
};

}  // namespace

SpacePtr make_ofa(const SpaceSpec& spec, double width) { return std::make_shared<Ofa>(spec, width); }

}  // namespace archcast
