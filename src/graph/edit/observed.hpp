#pragma once

#include "graph/edit/linear.hpp"
#include "graph/inputs.hpp"

namespace archcast::graph::edit {

/// A model, with what one run showed of it: the shape of every tensor, and the values of those that give sizes or axes.
class Observed {
 public:
  /// The model with those as its outputs.
  static Model observing(Model model);
  /// `results` are that model's. The original must outlive this.
  Observed(const Model& original, const Arrays& results, const Arrays& call);

  /// Empty if it is not known.
  const Shape& shape(const std::string& tensor) const;
  /// Those of the node's attribute, or else of its input at that position. Empty if it has neither.
  Shape integers(const Node& node, const std::string& attribute, std::size_t input) const;
  /// Whether the tensor's values come, in part, from a dense layer or a convolution.
  bool is_learned(const std::string& tensor) const;
  double macs(int node) const;
  /// Whether the node is a dense layer or a convolution.
  bool is_layer(int node) const { return layers[node] && layers[node]->kind != Linear::Kind::table; }

  const Model& model;
  const Wiring wiring;
  std::vector<std::optional<Linear>> layers;  ///< For each node.

 private:
  std::unordered_map<std::string, Shape> shapes_;
  std::unordered_map<std::string, Shape> values_;
  std::vector<bool> learned_;  ///< For each node.
};

}  // namespace archcast::graph::edit
