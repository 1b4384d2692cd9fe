#pragma once

#include "graph/graph.hpp"

namespace archcast::engine {

/// graph::read_graph(), but sizes that depend on the given values are taken from one run in ONNX Runtime.
graph::Graph read_observed_graph(const Path& file, graph::GivenInputs given);

}  // namespace archcast::engine
