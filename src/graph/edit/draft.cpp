#include "graph/edit/draft.hpp"
#include <algorithm>

namespace archcast::graph::edit {

Draft::Draft(const Supernet& source) : supernet(source), wiring(source.model), model(source.model) {
  for (int block = 0; block < source.structure.blocks.size(); ++block) {
    for (const int node : source.structure.blocks[block].nodes) {
      model.nodes.at(node).block = block;
      if (const auto layer = Linear::of(model, wiring, model.nodes[node])) layers[node] = {*layer};
    }
  }
}

Constant Draft::of_inputs(int node, const std::string& statistic) const {
  Constant all = supernet.constant(statistic);
  all.shape = {static_cast<std::int64_t>(all.size())};
  const Shape& kept = layers.at(node).kept_inputs;
  return kept.empty() ? all : all.gathered(0, kept);
}

void Draft::set_input(int node, std::size_t position, const Constant& constant) {
  Strings& inputs = model.nodes.at(node).inputs;
  inputs.resize(std::max(inputs.size(), position + 1));
  inputs[position] = model.add("constant", constant);
}

std::optional<Constant> Draft::bias_of(int node) const {
  const std::optional<Constant>& shift = layers.at(node).shift;
  const std::string own = model.nodes[node].input(2);
  if (own.empty()) return shift;
  return shift ? shift->plus(model.constants.at(own)) : model.constants.at(own);
}

void Draft::replace_layer(int node, const std::string& result, const std::optional<Constant>& bias) {
  const int block = model.nodes[node].block;
  const int next = wiring.only_reader(supernet.model.nodes[node].outputs.front());
  // A MatMul's bias is an Add of its own, which runtimes fuse with it. A second one would stay apart.
  bool is_added = !bias;
  for (std::size_t at = 0; !is_added && next != nobody && model.nodes[next].type == "Add" && at < 2; ++at) {
    const auto own = model.constants.find(model.nodes[next].input(at));
    is_added = own != model.constants.end() && own->second.shape == Shape{static_cast<std::int64_t>(bias->size())};
    if (is_added) set_input(next, at, own->second.plus(*bias));
  }
  const std::string last = is_added ? result : model.add("Add", {result, model.add("bias", bias.value())}, block);
  // The node that gives it is the newest, and nothing reads it yet.
  std::ranges::replace(model.nodes.back().outputs, last, model.nodes[node].outputs.front());
  model.nodes[node].outputs = {model.new_name("unused")};
}

}  // namespace archcast::graph::edit
