#include "graph/edit/observed.hpp"

#include <algorithm>
#include <set>

namespace archcast::graph::edit {
namespace {

constexpr const char* shape_prefix = "archcast/shape/";

bool takes_sizes(const Node& node) {
  return node.type.starts_with("Reduce") || node.is_any_of({"Reshape", "Expand", "Slice"});
}

/// Shape takes no sequence or map.
bool gives_only_tensors(const Node& node) {
  return !node.is_any_of({"SplitToSequence", "SequenceConstruct", "SequenceEmpty", "SequenceInsert", "SequenceErase",
                          "SequenceMap", "Optional", "ZipMap", "Loop", "If"});
}

}  // namespace

Model Observed::observing(Model model) {
  std::set<std::string> outputs;
  for (const Node& node : std::vector(model.nodes)) {
    for (std::size_t at = 1; takes_sizes(node) && at < node.inputs.size(); ++at) {
      if (!node.inputs[at].empty() && !model.constants.contains(node.inputs[at]) &&
          !position(model.inputs, node.inputs[at]))
        outputs.insert(node.inputs[at]);
    }
    for (const std::string& tensor : node.outputs) {
      if (tensor.empty() || !gives_only_tensors(node)) continue;
      model.add("Shape", {tensor}, nobody);
      outputs.insert(model.nodes.back().outputs.front() = shape_prefix + tensor);
    }
  }
  model.outputs.assign(outputs.begin(), outputs.end());
  return model;
}

Observed::Observed(const Model& original, const Arrays& results, const Arrays& call)
    : model(original), wiring(original) {
  for (const auto& [name, array] : results) {
    if (name.starts_with(shape_prefix)) {
      shapes_[name.substr(std::strlen(shape_prefix))] = integers_of(array);
    } else {
      values_[name] = integers_of(array);
    }
  }
  for (const auto& [name, array] : call) shapes_[name] = array.shape;
  for (const auto& [name, constant] : model.constants) shapes_[name] = constant.shape;
  for (const Node& node : model.nodes) {
    layers.push_back(Linear::of(model, wiring, node));
    learned_.push_back(is_layer(static_cast<int>(learned_.size())) ||
                       (!reads_only_sizes(node) &&
                        std::ranges::any_of(node.inputs, [&](const std::string& name) { return is_learned(name); })));
  }
}

const Shape& Observed::shape(const std::string& tensor) const {
  static const Shape unknown;
  const auto found = shapes_.find(tensor);
  return found == shapes_.end() ? unknown : found->second;
}

Shape Observed::integers(const Node& node, const std::string& attribute, std::size_t input) const {
  const std::string name = node.input(input);
  if (model.constants.contains(name)) return integers_of(model.constants.at(name).array());
  return values_.contains(name) ? values_.at(name) : node.attribute(attribute, Shape());
}

bool Observed::is_learned(const std::string& tensor) const {
  const int producer = wiring.producer(tensor);
  return producer != nobody && learned_[producer];
}

double Observed::macs(int node) const {
  if (!is_layer(node)) return 0;
  const Linear& layer = layers[node].value();
  return count_elements(shape(model.nodes[node].outputs.front())) * count_elements(layer.weights.shape) /
         static_cast<double>(layer.outputs());
}

}  // namespace archcast::graph::edit
