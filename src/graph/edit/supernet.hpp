#pragma once

#include <fmt/format.h>
#include "graph/edit/structure.hpp"
#include "graph/graph.hpp"

namespace archcast::graph::edit {

/// A trained model, with all that its subnets are made from. docs/formats.md describes its folder.
struct Supernet {
  /// The original. What the samples showed is among its constants, under the names below.
  Model model;
  Structure structure;

  /// Throws a UserError if the folder holds none, or a damaged one.
  static Supernet load(const Path& folder);
  static Structure load_structure(const Path& folder);
  static bool is_in(const Path& folder);
  void save(const Path& folder) const;

  /// The subnet: cut weights are gone, and the interface is the original's.
  Model subnet(const Plan& plan) const;
  /// The inputs that subnets are timed on.
  Arrays timed_call() const;
  /// The subnet's graph for that call, which can write its file.
  Graph graph_of(const Plan& plan) const;

  /// Throws a UserError if there is none.
  const Constant& constant(const std::string& name) const;

  /// A layer's weights when its inputs have so many units, and what is then added to its bias.
  static std::string refitted_weights(int node, int units) {
    return fmt::format("archcast/refit/{}/{}/weights", node, units);
  }
  static std::string refitted_shift(int node, int units) {
    return fmt::format("archcast/refit/{}/{}/shift", node, units);
  }
  /// Of each channel of a tensor. The mean's shape broadcasts to the tensor's, and a peak is a distance from the mean.
  static std::string channel_means(const std::string& tensor) { return "archcast/means/" + tensor; }
  static std::string channel_peaks(const std::string& tensor) { return "archcast/peaks/" + tensor; }
  /// The least and the greatest value that a tensor's integers stand for.
  static std::string range(const std::string& tensor) { return "archcast/range/" + tensor; }
  static std::string timed_input(const std::string& input) { return "archcast/input/" + input; }
};

}  // namespace archcast::graph::edit
