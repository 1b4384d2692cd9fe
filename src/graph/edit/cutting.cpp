#include "graph/edit/cutting.hpp"

#include <algorithm>
#include <utility>

namespace archcast::graph::edit {
namespace {

/// A list of sizes with one entry multiplied by `times / over`.
std::string scale_entry(Model& model, const std::string& sizes, const Cut& cut, std::int64_t times, std::int64_t over) {
  if (model.constants.contains(sizes)) {
    Shape values = integers_of(model.constants.at(sizes).array());
    values.at(cut.axis) = values.at(cut.axis) * times / over;
    return model.add("sizes", Constant::list(values));
  }
  const auto factors = [&](std::int64_t factor) {
    Shape values(cut.extent.at(0), 1);
    values.at(cut.axis) = factor;
    return model.add("factors", Constant::list(values));
  };
  const int block = model.nodes.at(cut.node).block;
  return model.add("Div", {model.add("Mul", {sizes, factors(times)}, block), factors(over)}, block);
}

std::string gather(Model& model, const std::string& tensor, const Cut& cut, const Shape& positions) {
  if (model.constants.contains(tensor))
    return model.add("part", model.constants.at(tensor).gathered(cut.axis, positions));
  return model.add("Gather", {tensor, model.add("positions", Constant::list(positions))},
                   model.nodes.at(cut.node).block, {{"axis", std::int64_t{cut.axis}}});
}

/// The number of kept positions below `position`, which is its own place if it is kept.
std::int64_t place_among(const Shape& kept, std::int64_t position) {
  return std::ranges::lower_bound(kept, position) - kept.begin();
}

void cut_layer_outputs(Draft& draft, const Cut& cut, const Shape& kept) {
  Draft::Layer& layer = draft.layers.at(cut.node);
  if (layer.groups > 1) {
    const std::int64_t inputs_each = layer.weights.shape[layer.input_axis()];
    const std::int64_t outputs_each = layer.outputs() / layer.groups;
    for (std::size_t at = 0; at < kept.size(); at += outputs_each) {
      for (std::int64_t channel = 0; channel < inputs_each; ++channel)
        layer.kept_inputs.push_back((kept[at] / outputs_each * inputs_each) + channel);
    }
    layer.groups = static_cast<int>(std::ssize(kept) / outputs_each);
    draft.model.nodes[cut.node].attributes["group"] = std::int64_t{layer.groups};
  }
  if (std::optional<Constant> bias = draft.bias_of(cut.node)) {
    bias->shape = {layer.outputs()};
    layer.shift = bias->gathered(0, kept);
    draft.model.nodes[cut.node].inputs.resize(2);
  }
  layer.weights = layer.weights.gathered(layer.output_axis(), kept);
  layer.changed = true;
}

void cut_pieces(Draft& draft, const Cut& cut, const Shape& kept) {
  Shape ends;
  for (const std::int64_t end : cut.extent) ends.push_back(place_among(kept, end));
  if (draft.model.nodes.at(cut.node).type == "Slice") {
    draft.set_input(cut.node, 1, Constant::list({ends.at(0)}));
    draft.set_input(cut.node, 2, Constant::list({ends.at(1)}));
    draft.set_input(cut.node, 3, Constant::list({cut.axis}));
    draft.model.nodes[cut.node].inputs.resize(4);
    return;
  }
  Shape sizes;
  for (std::size_t at = 1; at < ends.size(); ++at) sizes.push_back(ends[at] - ends[at - 1]);
  draft.set_input(cut.node, 1, Constant::list(sizes));
  draft.model.nodes[cut.node].attributes.erase("num_outputs");
}

/// Renames one output of a node, and has the node that `restore` adds write the old name.
void restore_output(Model& model, const Cut& cut, const std::function<void(const std::string&)>& restore) {
  const std::string inner = model.new_name("cut");
  const std::string name = std::exchange(model.nodes.at(cut.node).outputs.at(cut.position), inner);
  if (cut.kind == Cut::Kind::output) model.redirect(name, inner);
  restore(inner);
  model.nodes.back().outputs = {name};
}

void apply(Draft& draft, const Cut& cut, const Shape& kept) {
  Model& model = draft.model;
  const std::int64_t all = std::ssize(cut.units);
  const std::string operand = model.nodes.at(cut.node).input(cut.position);
  switch (cut.kind) {
    case Cut::Kind::layer_inputs:
      return;
    case Cut::Kind::layer_outputs:
      return cut_layer_outputs(draft, cut, kept);
    case Cut::Kind::pieces:
      return cut_pieces(draft, cut, kept);
    case Cut::Kind::operand:
    case Cut::Kind::size: {
      const std::string changed = cut.kind == Cut::Kind::size ? scale_entry(model, operand, cut, std::ssize(kept), all)
                                                              : gather(model, operand, cut, kept);
      model.nodes[cut.node].inputs.at(cut.position) = changed;
      return;
    }
    case Cut::Kind::shape:
      return restore_output(model, cut,
                            [&](const std::string& inner) { scale_entry(model, inner, cut, all, std::ssize(kept)); });
    case Cut::Kind::output: {
      // Each head keeps its place in the cache. That of one which is gone gets a copy of a neighbour, which nothing
      // reads.
      Shape sources;
      for (std::int64_t at = 0; at < all; ++at)
        sources.push_back(std::min(place_among(kept, at), std::ssize(kept) - 1));
      return restore_output(model, cut, [&](const std::string& inner) { gather(model, inner, cut, sources); });
    }
  }
}

/// Calls `use` with each cut of a group that loses units, with the positions and the number of units that stay.
void for_each_cut(const Structure& structure, const Plan& plan,
                  const std::function<void(const Cut&, const Shape&, int)>& use) {
  for (std::size_t at = 0; at < structure.blocks.size(); ++at) {
    const Block& block = structure.blocks[at];
    for (const Group& group : block.groups) {
      const int units = group.units_at(1.0 * plan.sizes.at(at) / block.full_size());
      if (plan.sizes[at] == 0 || units == group.units) continue;
      for (const Cut& cut : group.cuts) use(cut, group.kept_positions(cut, units), units);
    }
  }
}

}  // namespace

void cut_blocks(Draft& draft, const Plan& plan) {
  const Supernet& supernet = draft.supernet;
  // Refitted weights have all outputs, so they come before any of those is cut.
  for_each_cut(supernet.structure, plan, [&](const Cut& cut, const Shape& kept, int units) {
    if (cut.kind != Cut::Kind::layer_inputs) return;
    Draft::Layer& layer = draft.layers.at(cut.node);
    layer.weights = supernet.constant(Supernet::refitted_weights(cut.node, units));
    layer.shift = supernet.constant(Supernet::refitted_shift(cut.node, units));
    layer.kept_inputs = kept;
    layer.changed = true;
  });
  for_each_cut(supernet.structure, plan,
               [&](const Cut& cut, const Shape& kept, int /*units*/) { apply(draft, cut, kept); });

  for (std::size_t at = 0; at < plan.sizes.size(); ++at) {
    const Block& block = supernet.structure.blocks.at(at);
    if (plan.sizes[at] > 0) continue;
    // The best constant in place of a branch is its mean.
    const std::string& result = supernet.model.nodes.at(block.join).inputs.at(block.join_position);
    draft.set_input(block.join, block.join_position, supernet.constant(Supernet::channel_means(result)));
  }
}

}  // namespace archcast::graph::edit
