#pragma once

#include "space/space.hpp"

namespace archcast::space {

inline constexpr const char* onnx_space = "onnx";

/// Any network that an ONNX file holds. Two files are one architecture if they differ only in names and weights.
SpacePtr make_onnx();

/// The architecture of that space which the network is.
Architecture as_architecture(graph::Network network);

}  // namespace archcast::space
