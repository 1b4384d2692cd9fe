#pragma once

#include <functional>
#include <map>

#include "graph/edit/model.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// Runs an ONNX model with LibTorch's operators, so that gradients pass through it.
class OnnxInterpreter {
 public:
  using Values = std::map<std::string, Tensor>;
  /// It is shown each node with its first input.
  using Watcher = std::function<void(const graph::edit::Node& node, const Tensor& input)>;

  /// Throws a UserError that names the operators that it cannot run.
  OnnxInterpreter(graph::edit::Model model, torch::Device device);

  /// A caller may replace them.
  Values constants;
  /// The maps of convolutions and batch norms get a mean of 0 and a variance of 1, much as in training.
  bool normalises_maps = false;
  /// The names of the constants that convolutions and products multiply by.
  Strings weight_names() const;
  /// Gives the model's first output.
  Tensor run(Values inputs, const Watcher& watch) const;

 private:
  graph::edit::Model model_;
};

}  // namespace archcast::neural
