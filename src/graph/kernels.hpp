// A profiler lists the kernels that a runtime ran, after it has fused and renamed the operators of a file. These
// functions relate such kernels to operators and to layers.
#pragma once

#include <optional>
#include <span>

#include "graph/graph.hpp"
#include "graph/layer.hpp"

namespace archcast::graph {

struct Kernel {
  std::string name;
  std::string type;           ///< ONNX's name for it where it has one, such as "Conv". It may be blank.
  std::vector<Shape> inputs;  ///< Weights are among them, if the profiler lists those.
  std::vector<Shape> outputs;
  ElementType element_type;
  Shape window;             ///< Empty to take it from the weights.
  std::int64_t stride = 0;  ///< 0 to take it from the shapes.
};

/// The kernel as a network of one operator. Nothing if its type is not known, or its shapes do not say what it costs.
std::optional<Graph> graph_of(const Kernel& kernel);

/// The kernel as a row of a layer table. Nothing unless it is a square convolution or pool, or a dense layer.
std::optional<Layer> layer_of(const Kernel& kernel);

}  // namespace archcast::graph
