#include "space/ofa/description.hpp"

#include <fmt/format.h>

#include "space/ofa/ofa.hpp"
#include "space/ofa/resnet.hpp"

namespace archcast::space::ofa {
namespace {

std::string stage_name(int stage) { return fmt::format("stage {}", stage + 1); }

/// The operations of the blocks in use, for each stage.
std::vector<Choices> mobile_stages(const Choices& choices) {
  std::vector<Choices> blocks((choices.size() + stage_slots - 1) / stage_slots);
  for (std::size_t slot = 0; slot < choices.size(); ++slot) {
    if (choices[slot] != empty_node) blocks[slot / stage_slots].push_back(choices[slot]);
  }
  return blocks;
}

Choices resnet_blocks(const Choices& choices, int stage) {
  Choices blocks(choices.begin() + resnet::width_node(stage) + 1, choices.begin() + resnet::width_node(stage + 1));
  std::erase(blocks, empty_node);
  return blocks;
}

double resnet_width(const Choices& choices, int node) { return resnet::widths[choices[node] - resnet::first_width]; }

std::string resolution_note(const Architecture& architecture) {
  return fmt::format("resolution {}", architecture.numbers.front());
}

}  // namespace

std::vector<Trait> mobile_traits(const Architecture& architecture) {
  std::vector<Trait> traits{{resolution_variable, architecture.numbers.front()}};
  const std::vector<Choices> blocks = mobile_stages(architecture.choices);
  for (int stage = 0; stage < blocks.size(); ++stage) {
    Trait kernel{.name = stage_name(stage) + " kernel", .place = "block"};
    Trait expansion{.name = stage_name(stage) + " expansion", .place = "block"};
    for (const int op : blocks[stage]) {
      kernel.choices.push_back({kernel_of(op), std::to_string(kernel_of(op))});
      expansion.choices.push_back({expansion_of(op), std::to_string(expansion_of(op))});
    }
    traits.insert(traits.end(), {{stage_name(stage) + " depth", blocks[stage].size()}, kernel, expansion});
  }
  return traits;
}

Sketch mobile_sketch(const Architecture& architecture) {
  Sketch sketch{.notes = {resolution_note(architecture), "k is a block's kernel, and e its expansion"}};
  for (const Choices& blocks : mobile_stages(architecture.choices)) {
    Sketch::Stage stage{stage_name(static_cast<int>(sketch.stages.size()))};
    for (const int op : blocks)
      stage.blocks.push_back({fmt::format("k{} e{}", kernel_of(op), expansion_of(op)), kernel_of(op) / 2});
    sketch.stages.push_back(std::move(stage));
  }
  return sketch;
}

std::vector<Trait> resnet_traits(const Architecture& architecture) {
  const Choices& choices = architecture.choices;
  std::vector<Trait> traits{{resolution_variable, architecture.numbers.front()},
                            {"stem depth", choices[resnet::stem_residual_node] == empty_node ? 2 : 3},
                            {"stem first width", resnet_width(choices, resnet::stem_width_node)},
                            {"stem last width", resnet_width(choices, resnet::stem_end_node)}};
  for (int stage = 0; stage < resnet::stages; ++stage) {
    Trait expansion{.name = stage_name(stage) + " expansion", .place = "block"};
    for (const int op : resnet_blocks(choices, stage))
      expansion.choices.push_back({op, format_number(resnet::expansions[op])});
    traits.insert(traits.end(), {{stage_name(stage) + " blocks", expansion.choices.size()},
                                 {stage_name(stage) + " width", resnet_width(choices, resnet::width_node(stage))},
                                 expansion});
  }
  return traits;
}

Sketch resnet_sketch(const Architecture& architecture) {
  const Choices& choices = architecture.choices;
  const auto width_box = [&](int node) { return Sketch::Box{fmt::format("w {}", resnet_width(choices, node)), 0}; };
  Sketch::Stage stem{"stem", {width_box(resnet::stem_width_node)}};
  if (choices[resnet::stem_residual_node] != empty_node) stem.blocks.push_back({"residual", 0});
  stem.blocks.push_back(width_box(resnet::stem_end_node));

  Sketch sketch{.stages = {stem}, .notes = {resolution_note(architecture), "w is a width, and e a block's expansion"}};
  for (int index = 0; index < resnet::stages; ++index) {
    Sketch::Stage stage{fmt::format("{}: w {}", index + 1, resnet_width(choices, resnet::width_node(index)))};
    for (const int op : resnet_blocks(choices, index))
      stage.blocks.push_back({fmt::format("e {}", resnet::expansions[op]), op + 1});
    sketch.stages.push_back(std::move(stage));
  }
  return sketch;
}

}  // namespace archcast::space::ofa
