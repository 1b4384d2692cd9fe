#pragma once

#include <functional>

#include "core/runner.hpp"
#include "engine/onnx_session.hpp"
#include "graph/edit/model.hpp"

namespace archcast::model {

/// Calls of a model, which are read when they are needed. Threads may read at once.
struct Calls {
  std::size_t count = 0;
  std::function<graph::Arrays(std::size_t)> at;
};

/// Gets a tensor's position in the list, its values, the call's number and the call.
using Watcher = std::function<void(std::size_t, const graph::Array&, std::size_t, const graph::Arrays&)>;

/// Runs the model on each call, and shows the watcher these tensors. It sees each tensor's calls in order, and several
/// tensors at once.
void watch_tensors(const engine::OnnxEnvironment& environment, graph::edit::Model model, const Strings& tensors,
                   const Calls& calls, const Watcher& watcher, const std::string& title, const Runner& runner);

}  // namespace archcast::model
