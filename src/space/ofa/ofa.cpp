#include "space/ofa/ofa.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "space/features.hpp"

namespace archcast::space {

int ofa::depth_of(const Choices& choices, int stage) {
  const auto first = choices.begin() + (stage * stage_slots);
  return static_cast<int>(stage_slots - std::count(first, first + stage_slots, empty_node));
}

namespace {

using ofa::depth_of, ofa::round8, ofa::depths, ofa::expansion_of, ofa::kernel_of, ofa::slots, ofa::stage_slots,
    ofa::stages;

struct Stage {
  int width;
  int stride;
  graph::Activation activation;
  bool squeeze_excite;
};

constexpr std::array<Stage, stages> plan{{{24, 2, graph::Activation::relu, false},
                                          {40, 2, graph::Activation::relu, true},
                                          {80, 2, graph::Activation::hswish, false},
                                          {112, 1, graph::Activation::hswish, true},
                                          {160, 2, graph::Activation::hswish, true}}};

Space::Shape ofa_shape(double width) {
  NumberVariable resolution{
      .name = resolution_variable, .integer = true, .logarithmic = true, .least = 8, .most = 4096, .usual = 224};
  for (int side = 128; side <= 224; side += 4) resolution.grid.push_back(side);

  Space::Shape shape{.nodes = slots,
                     .numbers = {resolution},
                     .shared_arcs = chain_arcs(slots),
                     .width = width,
                     .stages = stages,
                     .full = Choices(slots, 0),
                     .largest = Choices(slots, 8)};
  for (int op = 0; op < 9; ++op) shape.operations.push_back(fmt::format("{}-{}", kernel_of(op), expansion_of(op)));
  for (int slot = 0; slot < slots; ++slot) {
    shape.choices.push_back(op_range(slot % stage_slots < depths.front() ? 0 : empty_node, 9));
  }

  return shape;
}

class Ofa final : public Space {
 public:
  Ofa(const SpaceSpec& spec, double width) : Space(spec, ofa_shape(width)) {}

  Architecture parse(std::string_view text) const override {
    Architecture result = ofa::parse(text, *this);
    if (result.numbers.front() != unstated) numbers().front().check(result.numbers.front());
    return result;
  }

  std::string format(const Choices& ops) const override {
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

  bool valid(const Choices& ops) const override {
    if (!Space::valid(ops)) return false;
    for (int slot = 1; slot < slots; ++slot) {
      if (slot % stage_slots != 0 && ops[slot - 1] == empty_node && ops[slot] != empty_node) return false;
    }
    return true;
  }

  /// As OFA samples: every depth, kernel and expansion is equally likely.
  Architecture sample(Rng& rng) const override {
    Architecture result{Choices(slots, empty_node), {rng.pick(numbers().front().grid)}};
    for (int stage = 0; stage < stages; ++stage) {
      std::generate_n(result.choices.begin() + (stage * stage_slots), rng.pick(depths), [&] { return rng.below(9); });
    }
    return result;
  }

  graph::LayerGraph layer_graph(const Architecture& architecture) const override {
    const auto scaled = [&](int width) { return round8(width * shape().width); };
    graph::LayerGraph graph(resolution(architecture.numbers), 3);
    int x = graph.conv_bn(graph::LayerGraph::image, scaled(16), 3, 2, graph::Activation::hswish);
    graph.enter(-1, -1);
    x = ofa::add_block(graph, x, {.middle = scaled(16), .width = scaled(16), .residual = true});
    for (int slot = 0; slot < slots; ++slot) {
      const int op = architecture.choices[slot];
      if (op == empty_node) continue;
      const Stage& stage = plan[slot / stage_slots];
      const bool first = slot % stage_slots == 0;
      graph.enter(slot, slot / stage_slots);
      x = ofa::add_block(graph, x,
                         {round8(graph.channels(x) * expansion_of(op)), scaled(stage.width), kernel_of(op),
                          first ? stage.stride : 1, stage.activation, stage.squeeze_excite, !first});
    }
    for (const graph::Layer& layer :
         {graph::Layer{.out_c = scaled(960), .batch_norm = true, .activation = graph::Activation::hswish},
          graph::Layer{.op = graph::Op::global_pool, .out_c = 0},
          graph::Layer{.out_c = scaled(1280), .activation = graph::Activation::hswish},
          graph::Layer{.op = graph::Op::dense, .out_c = 1000, .bias = true}}) {
      graph.enter(-1, -1);
      x = graph.append(layer, {x});
    }
    return graph;
  }

  std::string subnet_arguments(const Architecture& architecture) const override {
    return ofa::format_dict(architecture);
  }
  std::vector<WeightNames> weight_names(const graph::LayerGraph& graph) const override {
    return ofa::checkpoint_names(graph);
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
    return {{cost_sums(*this, false), cost_sums(*this, true), slot_sizes, stage_sums, sums, stage_counts}};
  }
};

}  // namespace

int ofa::add_block(graph::LayerGraph& graph, int input, const Block& block) {
  int x = block.middle == graph.channels(input) ? input : graph.conv_bn(input, block.middle, 1, 1, block.activation);
  x = graph.conv_bn(x, block.middle, block.kernel, block.stride, block.activation, block.middle);
  if (block.squeeze_excite) x = graph.squeeze_excite(x, round8(std::floor(block.middle / 4.0)));
  x = graph.conv_bn(x, block.width, 1, 1, graph::Activation::none);
  return block.residual ? graph.apply(graph::Op::add, {x, input}) : x;
}

SpacePtr make_ofa(const SpaceSpec& spec, double width) { return std::make_shared<Ofa>(spec, width); }

}  // namespace archcast::space
