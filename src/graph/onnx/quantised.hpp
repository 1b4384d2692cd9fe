#pragma once

#include "graph/onnx/pruning.hpp"

namespace archcast::graph {

/// A file in the QDQ form has float operators between a DequantizeLinear and a QuantizeLinear, and a runtime makes one
/// integer kernel of each such group. This does so too, by ONNX Runtime's rules. It leaves the operators that nothing
/// needs any more for prune().
void fuse_quantised(TracedNetwork& traced);

}  // namespace archcast::graph
