#pragma once

#include "graph/edit/linear.hpp"
#include "graph/edit/supernet.hpp"

namespace archcast::graph::edit {

/// A subnet while it is being made. The supernet's nodes keep their positions, and new ones follow.
struct Draft {
  /// A layer's weights are changed here, and only then written into its node.
  struct Layer : Linear {
    std::optional<Constant> shift;  ///< What is to be added to its bias.
    Shape kept_inputs;              ///< The channels that it still reads. Empty for all.
    bool changed = false;
  };

  explicit Draft(const Supernet& source);

  /// What the samples showed of each input channel that the layer still reads.
  Constant of_inputs(int node, const std::string& statistic) const;
  /// Gives the node a new constant for one input.
  void set_input(int node, std::size_t position, const Constant& constant);
  /// The node's bias with the layer's shift, if it has either.
  std::optional<Constant> bias_of(int node) const;
  /// Has `result` take the place of a layer's node, with this bias added.
  void replace_layer(int node, const std::string& result, const std::optional<Constant>& bias);

  const Supernet& supernet;
  const Wiring wiring;  ///< The supernet's.
  Model model;
  std::map<int, Layer> layers;  ///< By node.
};

}  // namespace archcast::graph::edit
