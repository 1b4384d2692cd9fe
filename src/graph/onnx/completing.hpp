#pragma once

#include "graph/network.hpp"

namespace archcast::graph {

/// complete_onnx().
std::string complete_model(const Network& network, std::uint64_t seed);

}  // namespace archcast::graph
