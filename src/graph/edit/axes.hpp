// How the axes of a node's inputs pass into its outputs.

#pragma once

#include "graph/edit/observed.hpp"

namespace archcast::graph::edit {

/// For an axis of the output: no position of it can be computed without the others.
inline constexpr int mixed_axis = -2;

/// For each input, and each axis of the output, the input's axis that has the same positions. It is `nobody` where the
/// input is broadcast, or `mixed_axis`. The list of an input that is no data, such as a shape, is empty.
using AxisMap = std::vector<std::vector<int>>;

/// Nothing for an operator that is not known to keep any axis apart.
std::optional<AxisMap> map_axes(const Observed& observed, const Node& node);

inline int from_front(std::int64_t axis, std::size_t rank) {
  return static_cast<int>(axis < 0 ? axis + static_cast<std::int64_t>(rank) : axis);
}

}  // namespace archcast::graph::edit
