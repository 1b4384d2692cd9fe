#pragma once

#include <onnx/onnx_pb.h>
#include "graph/graph.hpp"

namespace archcast::graph {

onnx::ModelProto completed_model(const Graph& network, std::uint64_t seed);

/// complete_onnx().
std::string complete_model(const Graph& network, std::uint64_t seed);

}  // namespace archcast::graph
