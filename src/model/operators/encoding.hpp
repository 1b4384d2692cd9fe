#pragma once

#include "graph/graph.hpp"
#include "io/safetensors.hpp"

namespace archcast::model {

/// A network's terms as the tensors that a TorchScript export takes. docs/exports.md names them.
io::TensorMap encode_network(const graph::Graph& network, bool edges);

}  // namespace archcast::model
