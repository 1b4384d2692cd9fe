#include "measure/timing.hpp"

#include "core/error.hpp"

namespace archcast::measure {
namespace {

/// Work is kept between passes for as long as its weights stay within this.
constexpr double most_kept_bytes = 1.5e9;

/// `prepare` builds an item, and `bytes` says how large its weights are. All items together may not fit in memory, so
/// most are built again in every pass.
std::vector<Timing> time_interleaved(Runtime& runtime, std::size_t count,
                                     const std::function<Work(std::size_t)>& prepare,
                                     const std::function<double(std::size_t)>& bytes, const TimingOptions& options,
                                     const Runner& runner) {
  std::vector<std::vector<double>> times(count);
  std::vector<Timing> result(count);
  std::vector<Work> kept(count);
  double kept_bytes = 0;
  const auto time_item = [&](std::size_t item) {
    const Work work = kept[item] ? kept[item] : prepare(item);
    if (!kept[item] && runtime.prepares_slowly() && kept_bytes + bytes(item) < most_kept_bytes) {
      kept[item] = work;
      kept_bytes += bytes(item);
    }
    times[item].push_back(runtime.time(work));
  };

  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  Rng rng(options.seed);
  Progress progress(runner, "timing", count * options.repeats);
  for (int pass = 0; pass < options.repeats; ++pass) {
    rng.shuffle(order);
    for (const std::size_t item : order) {
      if (runner.cancelled()) break;
      try {
        if (result[item].error.empty()) time_item(item);
      } catch (const UserError& error) {
        if (!runner.cancelled()) result[item].error = error.what();
      }
      progress.advance();
    }
  }
  for (std::size_t item = 0; item < count; ++item) {
    const std::vector<double>& own = times[item];
    if (result[item].error.empty())
      result[item] = {quantile(own, 0.5), quantile(own, 0), quantile(own, 0.75) - quantile(own, 0.25),
                      static_cast<int>(own.size())};
  }
  return result;
}

}  // namespace

std::vector<Timing> time_networks(Runtime& runtime, const space::Space& space,
                                  std::span<const space::Architecture> architectures, int batch,
                                  const TimingOptions& options, const Runner& runner) {
  const auto prepare = [&](std::size_t item) { return runtime.prepare(*space.graph_of(architectures[item]), batch); };
  const auto bytes = [&](std::size_t item) {
    const graph::GraphPtr graph = space.graph_of(architectures[item]);
    return graph->weight_bytes + graph->peak_memory_bytes();
  };
  return time_interleaved(runtime, architectures.size(), prepare, bytes, options, runner);
}

std::vector<Timing> time_layers(Runtime& runtime, std::span<const graph::Layer> layers, const TimingOptions& options,
                                const Runner& runner) {
  auto timings = time_interleaved(
      runtime, layers.size(), [&](std::size_t item) { return runtime.prepare(layers[item]); },
      [&](std::size_t item) { return sizeof(float) * layers[item].weights(); }, options, runner);
  Progress progress(runner, "memory and power", layers.size());
  for (std::size_t item = 0; item < layers.size() && !runner.cancelled(); ++item) {
    timings[item].usage = runtime.measure_usage(layers[item]);
    progress.advance();
  }
  return timings;
}

}  // namespace archcast::measure
