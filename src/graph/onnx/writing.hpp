#pragma once

#include "graph/weights.hpp"

namespace archcast::graph {

/// write_onnx().
std::string write_model(const WeightedNetwork& network);

}  // namespace archcast::graph
