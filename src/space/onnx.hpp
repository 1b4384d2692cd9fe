#pragma once

#include <array>

#include "space/space.hpp"

namespace archcast::space {

inline constexpr const char* onnx_space = "onnx";

/// The first of that space's graph features are the logarithms of these.
inline constexpr std::array<const char*, 5> onnx_cost_names{"MACs", "parameters", "bytes of traffic",
                                                            "bytes of peak memory", "input elements"};

/// Any network that an ONNX file holds. Two files are one architecture if they differ only in names and weights.
SpacePtr make_onnx();

/// The architecture of that space which the network is.
Architecture as_architecture(graph::Graph network);

}  // namespace archcast::space
