#pragma once

#include "graph/graph.hpp"

namespace archcast::graph {

/// observing_onnx().
std::string observing_model(const Graph& network);

}  // namespace archcast::graph
