#pragma once

#include <functional>
#include <string>

#include "core/statistics.hpp"
#include "graph/layer.hpp"
#include "graph/layer_graph.hpp"

namespace archcast::measure {

/// What measurements were taken on.
struct Machine {
  std::string processor;
  int threads = 0;
  std::string library;
  std::string short_name;  ///< Such as "amd_epyc_t2".
};

/// Runs something once, and returns when the device has finished.
using Work = std::function<void()>;

/// What a layer takes besides time. NaN where a runtime cannot tell.
struct Usage {
  double power_w = unmeasured;
  double memory_mb = unmeasured;  ///< Its inputs and weights, and the most that running it allocates.
};

/// Something that can run networks and layers for inference, with weights of its own choosing.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual Machine machine() const = 0;
  virtual Work prepare(const graph::LayerGraph& graph, int batch) = 0;
  virtual Work prepare(const graph::Layer& layer) = 0;
  virtual Usage measure_usage(const graph::Layer& /*layer*/) { return {}; }
};

}  // namespace archcast::measure
