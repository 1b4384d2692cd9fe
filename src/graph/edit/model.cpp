#include "graph/edit/model.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ranges>
#include <set>

namespace archcast::graph::edit {

std::string Model::new_name(const std::string& hint) { return fmt::format("archcast/{}/{}", ++names_made, hint); }

std::string Model::add(const std::string& hint, Constant constant) {
  return constants.emplace(new_name(hint), std::move(constant)).first->first;
}

std::string Model::add(const std::string& type, Strings operands, int block, Attributes attributes) {
  const std::string name = new_name(type);
  nodes.push_back({.name = name,
                   .type = type,
                   .inputs = std::move(operands),
                   .outputs = {name + "/result"},
                   .attributes = std::move(attributes),
                   .block = block});
  return nodes.back().outputs.front();
}

void Model::redirect(const std::string& from, const std::string& to) {
  for (Node& node : nodes) std::ranges::replace(node.inputs, from, to);
}

void Model::prune() {
  const Wiring wiring(*this);
  std::set<std::string> needed(outputs.begin(), outputs.end());
  std::vector<Node> sorted;
  std::vector<bool> entered(nodes.size());
  // Depth first. A node is on the stack twice: to be entered, and to be placed after all that it reads.
  std::vector<std::pair<int, bool>> stack;
  for (const std::string& output : std::views::reverse(outputs)) stack.emplace_back(wiring.producer(output), false);
  while (!stack.empty()) {
    const auto [at, is_ready] = stack.back();
    stack.pop_back();
    if (is_ready) sorted.push_back(std::move(nodes[at]));
    if (at == nobody || entered[at]) continue;
    entered[at] = true;
    stack.emplace_back(at, true);
    for (const Strings* names : {&nodes[at].captured, &nodes[at].inputs}) {
      needed.insert(names->begin(), names->end());
      for (const std::string& name : std::views::reverse(*names)) stack.emplace_back(wiring.producer(name), false);
    }
  }
  nodes = std::move(sorted);
  std::erase_if(constants, [&](const auto& entry) { return !needed.contains(entry.first); });
}

double Model::weight_bytes() const {
  double bytes = 0;
  for (const auto& [name, constant] : constants) bytes += static_cast<double>(constant.size() * size_of(constant.type));
  return bytes;
}

Wiring::Wiring(const Model& model) : outputs_(model.outputs) {
  for (int at = 0; at < model.nodes.size(); ++at) {
    const Node& node = model.nodes[at];
    for (const std::string& name : node.outputs) producers_[name] = at;
    for (const std::string& name : node.inputs) readers_[name].push_back(at);
    for (const std::string& name : node.captured) readers_[name].push_back(at);
  }
  producers_.erase("");
}

int Wiring::producer(const std::string& tensor) const {
  const auto found = producers_.find(tensor);
  return found == producers_.end() ? nobody : found->second;
}

const std::vector<int>& Wiring::readers(const std::string& tensor) const {
  static const std::vector<int> none;
  const auto found = readers_.find(tensor);
  return found == readers_.end() ? none : found->second;
}

int Wiring::only_reader(const std::string& tensor) const {
  return readers(tensor).size() == 1 && !position(outputs_, tensor) ? readers(tensor).front() : nobody;
}

}  // namespace archcast::graph::edit
