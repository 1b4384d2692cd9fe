#pragma once

#include <span>

#include "nn/torch.hpp"
#include "space/space.hpp"

namespace archcast {

/// One-hot [batch, nodes, operations]. An empty node is a row of zeros.
Tensor node_tensor(const Space& space, std::span<const Architecture> architectures);
/// [batch]
Tensor resolution_tensor(std::span<const Architecture> architectures);
/// [1, nodes, nodes]. Models take it for any batch.
Tensor adjacency_tensor(const Space& space);

/// From {0, 1} to {-1, 1}, the scale on which noise is added.
inline Tensor centred(const Tensor& nodes) { return (2 * nodes) - 1; }

/// The transitive closure of adjacency [batch, nodes, nodes].
Tensor reachability(const Tensor& adjacency);

/// [nodes, 1 + operations]: 0 for what a node may hold and very low otherwise. Column 0 stands for an empty node.
Tensor choice_bias(const Space& space);

/// The chance of each operation given centred nodes with Gaussian noise of deviation sigma [batch], if every choice
/// was equally likely. It turns noisy nodes into soft one-hot ones, on which structure features keep their meaning.
Tensor soften(const Tensor& noisy, const Tensor& sigma, const Tensor& choice_bias);

}  // namespace archcast
