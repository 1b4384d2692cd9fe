#pragma once

#include "graph/kernels.hpp"

namespace archcast::graph {

/// Some kernels of a profile, and the operators that they computed.
struct FusedGroup {
  std::vector<int> operators;
  std::vector<std::size_t> kernels;
};

/// Finds which of a network's operators each kernel of its profile stands for, by their names and else by their types
/// and sizes. An operator that no kernel stands for was fused, and joins the group of its producer. A kernel that
/// stands for no operator, such as a change of layout, joins the group of a neighbour in the profile.
///
/// The result is empty if most of the MACs find no kernel, since the profile is then of another network or other sizes.
std::vector<FusedGroup> find_fusions(const Graph& network, std::span<const Kernel> kernels);

}  // namespace archcast::graph
