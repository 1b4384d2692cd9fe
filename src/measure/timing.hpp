#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "nn/compute.hpp"
#include "space/space.hpp"

namespace archcast {

struct TimingOptions {
  ComputeOptions compute;
  int repeats = 7;  ///< Passes over the whole list.
  std::uint64_t seed = 0;
};

struct Timing {
  double median_ms = 0;
  double spread_ms = 0;                                       ///< The interquartile range between passes.
  double power_w = std::numeric_limits<double>::quiet_NaN();  ///< Of layers, where it can be read.
  double memory_mb = power_w;  ///< Of layers: inputs, weights and the most that running them allocates.
  int passes = 0;              ///< Fewer than asked for if a stop was requested.
};

/// What measurements were taken on.
struct Machine {
  std::string processor;
  int threads = 0;
  std::string library;
  std::string short_name;  ///< Such as "amd_epyc_t2".
};

Machine describe_machine(const ComputeOptions& compute);

/// Times inference with random weights: float32, channels last, batch norms folded. Each pass visits the networks in a
/// new order and warms each up, so that a slow spell of the machine spoils one timing of many and all of none.
std::vector<Timing> time_networks(const Space& space, std::span<const Architecture> architectures, int batch,
                                  const TimingOptions& options);

/// The same for single layers, whose inputs and weights are then in the cache if they fit.
std::vector<Timing> time_layers(std::span<const Layer> layers, const TimingOptions& options);

/// Writes the network that time_networks() runs as a TorchScript file.
void emit_network(const Space& space, const Architecture& architecture, const Path& file, std::uint64_t seed);

}  // namespace archcast
