#pragma once

// The blocks that OFA's lookup tables name, and that block tables measure.

#include <set>
#include <span>
#include "space/space.hpp"

namespace archcast::space::ofa {

/// The layers of a block such as "Conv-input:160x160x3-output:80x80x24". NSGANetV2's keys are read too.
std::vector<graph::Layer> parse_block(std::string_view key);

/// OFA's key for the layers of one block, as a graph has them.
std::string format_block(std::span<const graph::Layer> layers);

/// The keys whose times add up to that of the network.
Strings block_keys(const graph::Graph& graph);

/// Every key that a lookup table of the space needs at this resolution.
std::set<std::string> all_block_keys(const Space& space, int resolution);

}  // namespace archcast::space::ofa
