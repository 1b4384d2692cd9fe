#pragma once

#include "graph/network.hpp"

namespace archcast::graph {

/// Visits an ONNX file's nodes in order, works out every shape, and keeps the operators that an inference has to run.
Network read_onnx(const Path& file, const InputShapes& shapes);

}  // namespace archcast::graph
