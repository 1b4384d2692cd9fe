#pragma once

#include <array>
#include <string>
#include <string_view>

#include "graph/graph.hpp"

namespace archcast::space::darts {

enum Operation : std::uint8_t { max_pool, avg_pool, skip, sep_conv_3, sep_conv_5, dil_conv_3, dil_conv_5, operations };
inline constexpr std::array<const char*, operations> operation_names{
    "max_pool_3x3", "avg_pool_3x3", "skip_connect", "sep_conv_3x3", "sep_conv_5x5", "dil_conv_3x3", "dil_conv_5x5"};
inline constexpr std::array cell_names{"normal", "reduce"};

/// States 0 and 1 are a cell's inputs. Each of the further ones is the sum of two edges from different earlier states.
inline constexpr int steps = 4;

struct Edge {
  int source = 0;
  int operation = 0;
  auto operator<=>(const Edge&) const = default;
};

struct Genotype {
  /// [cell][step], with the edge from the earlier state first.
  std::array<std::array<std::array<Edge, 2>, steps>, cell_names.size()> cells;

  static bool recognises(std::string_view text);
  /// A cell's edges may be one list, or a list for each step. Throws a UserError that says what is wrong.
  static Genotype parse(std::string_view text);
  /// As DARTS prints it.
  std::string format() const;
};

inline constexpr int image_side = 32;
inline constexpr int stages = 3;
/// In the node matrix, each step has a node for its two sources, and then one for each edge.
constexpr int node_of_sources(int cell, int step) { return 3 * ((cell * steps) + step); }

/// With 20 cells and 36 channels, and without the auxiliary head.
graph::Graph build_network(const Genotype& genotype);

}  // namespace archcast::space::darts
