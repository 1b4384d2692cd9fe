#pragma once

// An architecture in the terms that people use for it: its traits, and a sketch to draw.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/text.hpp"

namespace archcast::space {

/// Directed edges between nodes, as pairs of source and target.
using Arcs = std::vector<std::pair<int, int>>;

/// One thing that can be said of an architecture, such as a stage's depth or its kernels. It has a number or choices,
/// or neither if it does not apply to this architecture.
struct Trait {
  struct Choice {
    int order = 0;  ///< Where it stands in a list of the trait's choices.
    std::string text;

    auto operator<=>(const Choice&) const = default;
  };

  std::string name;
  std::optional<double> number;
  bool logarithmic = false;  ///< The number's ratios matter, and not its differences.
  std::vector<Choice> choices;
  std::string place;  ///< If it has a choice for each of several places, what those are, such as "block".
};

/// What to draw: stages of blocks, a graph, or only notes.
struct Sketch {
  struct Box {
    std::string text;
    int kind = 0;  ///< Boxes of one kind get one colour.
  };
  struct Stage {
    std::string name;
    std::vector<Box> blocks;
  };

  std::vector<Stage> stages;
  std::vector<Box> nodes;
  Arcs arcs;      ///< Each leads to a later node.
  Strings notes;  ///< Lines of text below the drawing.
};

}  // namespace archcast::space
