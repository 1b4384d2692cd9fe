#pragma once

#include <span>
#include <string_view>

#include "model/structure_features.hpp"
#include "neural/torch.hpp"
#include "space/space.hpp"

namespace archcast::neural {

/// Architectures as the networks see them.
struct GraphBatch {
  Tensor nodes;      ///< [batch, nodes, operations], one-hot or soft. An empty node is a row of zeros.
  Tensor adjacency;  ///< [batch, nodes, nodes], or [1, nodes, nodes] if the space's architectures share it.
  /// [batch, numeric variables]. For a predictor, its graph features and known features follow, since neither can be
  /// computed from soft nodes. If it has the features of any graph, the GraphOutline comes last.
  Tensor numbers;

  static GraphBatch of(const space::Space& space, std::span<const space::Architecture> architectures);
  /// As a predictor with these features takes them.
  static GraphBatch of(const model::StructureFeatures& features, std::span<const space::Architecture> architectures);
  GraphBatch to(torch::Device device) const { return {nodes.to(device), adjacency.to(device), numbers.to(device)}; }
};

/// Picks products out of a node matrix, for spaces in which a node's layers depend on other nodes.
/// space::choice_products() -> [products + 1, factors], whose last row stands for the constant 1.
Tensor product_factors(const std::vector<std::vector<int>>& products, const space::Space& space);
/// What the rows of a SumTable are multiplied by: the flattened node matrix and a 1, or if `factors` is defined, those
/// products of them.
Tensor table_inputs(const Tensor& nodes, const Tensor& factors = {});

/// The resolution [batch] of rows with these numbers.
Tensor resolutions_of(const space::Space& space, const Tensor& numbers);

/// From {0, 1} to {-1, 1}, the scale on which noise is added.
inline Tensor centred(const Tensor& nodes) { return (2 * nodes) - 1; }

/// The transitive closure of adjacency [batch, nodes, nodes].
Tensor reachability(const Tensor& adjacency);

/// [nodes, 1 + operations]: 0 for what a node may hold and very low otherwise. Column 0 stands for an empty node.
Tensor choice_bias(const space::Space& space);

/// The chance of each operation given centred nodes with Gaussian noise of deviation sigma [batch], if every choice was
/// equally likely. It turns noisy nodes into soft one-hot ones, on which structure features keep their meaning.
Tensor soften(const Tensor& noisy, const Tensor& sigma, const Tensor& choice_bias);

}  // namespace archcast::neural
