#pragma once

#include "model/output.hpp"

namespace archcast::eval {

/// How fast a device is at one kind of work.
struct DeviceRate {
  std::string work;
  data::Estimate gmacs;  ///< Billions of multiply-accumulates a second.
};

/// What a latency head predicts for a few typical products, each within a network.
struct DeviceRates {
  std::vector<DeviceRate> of_work;
  // Each is how many times as fast the first is.
  double int8_over_float = 0;
  double int4_over_float = 0;  ///< In a decode step.
  double aligned_over_odd = 0;
  double cached_over_uncached = 0;  ///< In a decode step.
};

DeviceRates device_rates(const model::Output& latency_head);

}  // namespace archcast::eval
