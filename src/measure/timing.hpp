#pragma once

#include "core/runner.hpp"
#include "measure/runtime.hpp"
#include "space/space.hpp"
#include "space/variable.hpp"

namespace archcast::measure {

struct TimingOptions {
  int repeats = 7;  ///< Passes over the whole list.
  std::uint64_t seed = 0;
};

struct Timing {
  double median_ms = 0;
  double fastest_ms = 0;
  double spread_ms = 0;  ///< The interquartile range between passes.
  int passes = 0;        ///< Fewer than were asked for if the work was cancelled.
  Usage usage;           ///< Only layers have it.
  std::string error;     ///< Why the runtime could not run it. It then has no passes.
};

/// Each pass visits the networks in a new order and warms each up, so that a slow spell of the machine spoils one
/// timing of many networks, and all timings of none.
std::vector<Timing> time_networks(Runtime& runtime, const space::Space& space,
                                  std::span<const space::Architecture> architectures, int batch,
                                  const TimingOptions& options, const Runner& runner);

/// The same for single layers, whose inputs and weights are then in the cache if they fit.
std::vector<Timing> time_layers(Runtime& runtime, std::span<const graph::Layer> layers, const TimingOptions& options,
                                const Runner& runner);

}  // namespace archcast::measure
