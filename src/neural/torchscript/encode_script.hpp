#pragma once

#include "neural/torchscript/script.hpp"

namespace archcast::neural {

/// Adds `encode`, which turns architectures as a table has them into the first arguments of a predictor's `forward`:
///
///   encode(archs: List[str]) -> (nodes, adjacency)
///   encode(rows: List[Dict[str, str]]) -> (nodes, adjacency, values), in a space of columns
void define_encode(torch::jit::Module& module, const space::Space& space);

/// The same for a score model. It gives no values, and a cell's matrix has a further row for each possible edge.
void define_score_encode(torch::jit::Module& module, const model::ScoreInfo& info);

}  // namespace archcast::neural
