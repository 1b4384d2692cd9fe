#pragma once

#include "graph/graph.hpp"

namespace archcast::graph {

/// Visits an ONNX file's nodes in order, works out every shape, and keeps the operators that an inference has to run.
Graph read_onnx(const Path& file, const GivenInputs& given);

/// read_inputs().
std::vector<DeclaredInput> read_declared_inputs(const Path& file, const InputShapes& shapes);

}  // namespace archcast::graph
