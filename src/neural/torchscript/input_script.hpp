#pragma once

#include "neural/torchscript/script.hpp"

namespace archcast::neural {

/// Adds the method that checks the arguments of a predictor's `forward` and completes them:
///
///   _inputs(nodes, adjacency, resolution or values, known) -> (nodes, adjacency, numbers)
///
/// The last are those of a GraphBatch, with the graph features and the known features. In a space that has no numeric
/// variable, its resolution comes before them.
void define_inputs(torch::jit::Module& module, const model::Predictor& predictor);

/// From the numbers of a GraphBatch to those of `_inputs`.
Tensor script_numbers(const space::Space& space, const Tensor& numbers);

}  // namespace archcast::neural
