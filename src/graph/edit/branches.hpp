#pragma once

#include "graph/edit/observed.hpp"
#include "graph/edit/structure.hpp"

namespace archcast::graph::edit {

/// The innermost residual branches, as blocks that have only their nodes and their join. Where both sides of a sum
/// have layers, as in ResNet's projections, the block has both and no join. Each block's last node is its Add.
std::vector<Block> find_branches(const Observed& observed);

}  // namespace archcast::graph::edit
