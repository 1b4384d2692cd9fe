#pragma once

#include <array>

#include "space/space.hpp"

namespace archcast::space {

/// Any network that an ONNX file holds. Two files are one architecture if they differ only in names and weights.
SpacePtr make_onnx();

}  // namespace archcast::space
