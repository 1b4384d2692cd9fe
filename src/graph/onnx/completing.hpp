#pragma once

#include "graph/graph.hpp"

namespace archcast::graph {

/// complete_onnx().
std::string complete_model(const Graph& network, std::uint64_t seed);

}  // namespace archcast::graph
