#pragma once

#include "graph/weights.hpp"
#include "neural/supernet/accuracy.hpp"

namespace archcast::neural {

/// Backend::torchscript_network().
std::string script_network(const graph::Graph& graph, const graph::WeightedNetwork& network);

/// Backend::load_network().
Classifier load_scripted_network(const Path& file);

}  // namespace archcast::neural
