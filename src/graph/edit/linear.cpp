#include "graph/edit/linear.hpp"

#include <algorithm>

namespace archcast::graph::edit {
namespace {

/// Exporters leave the transposition of a large or tied matrix in the graph.
std::optional<Constant> float_weights(const Model& model, const Wiring& wiring, const std::string& name) {
  if (const auto found = model.constants.find(name); found != model.constants.end()) {
    const Constant& weights = found->second;
    return weights.type == DataType::float32 && weights.size() > 0 ? std::optional(weights) : std::nullopt;
  }
  const int producer = wiring.producer(name);
  if (producer == nobody) return std::nullopt;
  const Node& node = model.nodes[producer];
  if (node.type != "Transpose" || node.attribute("perm", Shape{1, 0}) != Shape{1, 0}) return std::nullopt;
  const std::optional<Constant> stored = float_weights(model, wiring, node.input(0));
  return stored && stored->shape.size() == 2 ? std::optional(stored->transposed()) : std::nullopt;
}

}  // namespace

std::optional<Linear> Linear::of(const Model& model, const Wiring& wiring, const Node& node) {
  if (!node.domain.empty() || !node.is_any_of({"MatMul", "Gemm", "Conv", "Gather"})) return std::nullopt;
  const bool is_table = node.type == "Gather";
  const std::optional<Constant> weights = float_weights(model, wiring, node.input(is_table ? 0 : 1));
  if (!weights || model.constants.contains(node.input(is_table ? 1 : 0))) return std::nullopt;
  if ((node.type == "Conv") != (weights->shape.size() > 2) || weights->shape.size() < 2) return std::nullopt;
  if (is_table) return node.integer("axis", 0) == 0 ? std::optional(Linear{Kind::table, *weights}) : std::nullopt;

  const Linear layer = node.type == "Conv"
                           ? Linear{Kind::convolution, *weights, node.integer("group", 1)}
                           : Linear{Kind::dense, node.integer("transB", 0) != 0 ? weights->transposed() : *weights};
  const std::string bias = node.input(2);
  const bool has_plain_bias =
      bias.empty() || (model.constants.contains(bias) && model.constants.at(bias).size() == layer.outputs());
  const bool is_plain =
      node.integer("transA", 0) == 0 && node.attribute("alpha", 1.0F) == 1 && node.attribute("beta", 1.0F) == 1;
  return has_plain_bias && is_plain ? std::optional(layer) : std::nullopt;
}

bool is_cache(const Model& model, const Wiring& wiring, const std::string& tensor) {
  const auto source_of = [&](std::string name) {
    const auto passes_on = [](const Node& node) {
      return node.inputs.size() == 1 && node.is_any_of({"Identity", "Transpose", "Cast", "Concat"});
    };
    for (int at = wiring.producer(name); at != nobody && passes_on(model.nodes[at]); at = wiring.producer(name))
      name = model.nodes[at].input(0);
    return name;
  };
  const int producer = wiring.producer(source_of(tensor));
  if (producer == nobody) return false;
  const Node& node = model.nodes[producer];
  if (node.type.ends_with("Attention")) return node.outputs.front() != source_of(tensor);
  return node.type == "Concat" && node.integer("axis", 0) != -1 && node.integer("axis", 0) != 1 &&
         position(model.inputs, source_of(node.input(0)));
}

}  // namespace archcast::graph::edit
