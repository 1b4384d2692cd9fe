#pragma once

#include "core/random.hpp"
#include "core/runner.hpp"
#include "measure/load_watch.hpp"
#include "measure/runtime.hpp"
#include "space/space.hpp"
#include "space/variable.hpp"

namespace archcast::measure {

struct TimingOptions {
  int repeats = 7;  ///< Passes over the whole list.
  std::uint64_t seed = 0;
  bool with_memory = false;  ///< Networks get their peak_rss_bytes too.
};

struct Timing {
  double median_ms = 0;
  double fastest_ms = 0;
  double spread_ms = 0;  ///< The interquartile range between passes.
  int passes = 0;  ///< Those that count. They are fewer than were asked for if the work was cancelled or disturbed.
  bool disturbed = false;  ///< The machine stayed busy, so these are only its least disturbed passes.
  double peak_rss_bytes = unmeasured;
  double seconds = 0;  ///< What timing it took in all.
  Usage usage;         ///< Only layers have it.
  std::string error;   ///< Why the runtime could not run it. It then has no passes.
};

/// Times things in a runtime, which must outlive it. It remembers how fast the machine is when nothing disturbs it.
///
/// Each pass visits the items in a new order and warms each up, so that a slow spell of the machine spoils one timing
/// of many, and all timings of none. A disturbed pass does not count, and an item with too few others is timed again.
/// If that fails too, it warns.
class Timer {
 public:
  Timer(Runtime& runtime, const TimingOptions& options, Runner runner)
      : runtime_(runtime), options_(options), runner_(std::move(runner)), threads_(runtime.machine().threads) {}

  std::vector<Timing> time_networks(const space::Space& space, std::span<const space::Architecture> architectures,
                                    int batch);
  /// A layer's inputs and weights are in the cache if they fit.
  std::vector<Timing> time_layers(std::span<const graph::Layer> layers);

 private:
  struct Item;

  std::vector<Timing> time_all(std::vector<Item> items);
  void time_pass(std::vector<Item*> items, Progress* progress);
  void time_once(Item& item);
  /// The times of the item's passes that were not disturbed, or if those are under `fewest`, of the least disturbed.
  std::vector<double> steady_times(const Item& item, std::size_t fewest) const;

  Runtime& runtime_;
  TimingOptions options_;
  Runner runner_;
  int threads_;
  Rng rng_{options_.seed};
  LoadWatch watch_;
  Work remote_pulse_;  ///< For a runtime that is not local: the first network that was timed.
  double kept_bytes_ = 0;
  bool stays_busy_ = false;  ///< Waiting for a quiet spell has failed, and none has come since.
};

}  // namespace archcast::measure
