#pragma once

#include "graph/weights.hpp"

namespace archcast::graph {

/// write_onnx().
std::string write_model(const WeightedNetwork& network);

/// onnx_from_text().
std::string model_from_text(const std::string& text);

}  // namespace archcast::graph
