#pragma once

#include <set>
#include "core/files.hpp"
#include "core/runner.hpp"
#include "gp/rate_model.hpp"
#include "graph/graph.hpp"

namespace archcast::api {

/// A probe as the latency head sees it, and what was measured of it.
struct DeviceProbe {
  std::uint64_t number = 0;  ///< As measure::make_probe() takes it.
  std::string kind;
  graph::GraphPtr graph;
  double latency_ms = unmeasured;
  double peak_rss_bytes = unmeasured;
  double seconds = 0;  ///< What timing it took.
  bool disturbed = false;
};
using DeviceProbes = std::vector<DeviceProbe>;

/// Makes probes, and picks those that tell most for the time that they take.
class ProbePool {
 public:
  /// Each probe is charged `overhead_s` beyond its timing, for the fits that it makes slower.
  ProbePool(std::uint64_t seed, double overhead_s, Runner runner)
      : seed_(seed), overhead_s_(overhead_s), runner_(std::move(runner)) {}

  /// Its file lasts as long as the pool.
  DeviceProbe make(std::uint64_t number) const;

  /// The next `count` to time, the best first. `rates` need only be rough. None is of a `refused` kind.
  DeviceProbes choose(const DeviceProbes& timed, const gp::RateModel& rates, const std::set<std::string>& refused,
                      int count);

 private:
  std::uint64_t seed_;
  double overhead_s_;
  Runner runner_;
  TemporaryFolder folder_;
  std::uint64_t rounds_ = 0;
};

std::vector<gp::RateTerm> terms_of(const DeviceProbe& probe);

}  // namespace archcast::api
