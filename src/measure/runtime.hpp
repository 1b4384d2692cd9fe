#pragma once

#include <functional>
#include <string>

#include "core/statistics.hpp"
#include "graph/builder.hpp"
#include "graph/graph.hpp"
#include "graph/layer.hpp"

namespace archcast::measure {

/// What measurements were taken on.
struct Machine {
  std::string processor;
  int threads = 0;
  std::string library;
  std::string short_name;  ///< Such as "amd_epyc_t2".
  /// For any runtime but LibTorch: its name, and its execution provider if it has those.
  std::string runtime;
  std::string provider;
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
  /// These and the work that they give throw a UserError if the runtime cannot run that network or layer. The graph of
  /// a file has its own batch.
  virtual Work prepare(const graph::Graph& graph, int batch) = 0;

  virtual Work prepare(const graph::Layer& layer);
  /// Whether preparing takes so long that work is worth keeping between passes.
  virtual bool prepares_slowly() const { return false; }
  /// Whether the work runs on this machine, so that the load here bears on it.
  virtual bool is_local() const { return true; }

  /// One pass's timing in milliseconds: the median of the runs that fit in a few of those, after two that warm up.
  virtual double time(const Work& work);
  virtual Usage measure_usage(const graph::Layer& /*layer*/) { return {}; }

  /// The peak resident memory of a fresh process that loads and runs the network, less that of the idle runtime. NaN if
  /// the runtime cannot tell.
  virtual double peak_rss_bytes(const graph::Graph& /*graph*/, int /*batch*/) const { return unmeasured; }
};

}  // namespace archcast::measure
