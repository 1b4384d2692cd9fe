#include "measure/timing.hpp"

namespace archcast::measure {
namespace {

/// One pass's timing: the median of the runs that fit in a few milliseconds, after two that warm up.
double time_once(const Work& work) {
  const auto milliseconds = [&] {
    const Stopwatch clock;
    work();
    return 1000 * clock.seconds();
  };
  milliseconds();
  const double guess = milliseconds();
  std::vector<double> times(static_cast<int>(std::clamp(5 / guess, 1.0, 25.0)));
  std::ranges::generate(times, milliseconds);
  return quantile(times, 0.5);
}

/// `prepare` builds an item. It is called again in every pass, as all items together would not fit in memory.
std::vector<Timing> time_interleaved(std::size_t count, const std::function<Work(std::size_t)>& prepare,
                                     const TimingOptions& options, const Runner& runner) {
  std::vector<std::vector<double>> times(count);
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  Rng rng(options.seed);
  Progress progress(runner, "timing", count * options.repeats);
  for (int pass = 0; pass < options.repeats; ++pass) {
    rng.shuffle(order);
    for (const std::size_t item : order) {
      if (runner.cancelled()) break;
      times[item].push_back(time_once(prepare(item)));
      progress.advance();
    }
  }

  std::vector<Timing> result;
  for (const auto& item : times)
    result.push_back({quantile(item, 0.5), quantile(item, 0.75) - quantile(item, 0.25), static_cast<int>(item.size())});
  return result;
}

}  // namespace

std::vector<Timing> time_networks(Runtime& runtime, const space::Space& space,
                                  std::span<const space::Architecture> architectures, int batch,
                                  const TimingOptions& options, const Runner& runner) {
  return time_interleaved(
      architectures.size(),
      [&](std::size_t item) { return runtime.prepare(space.layer_graph(architectures[item]), batch); }, options,
      runner);
}

std::vector<Timing> time_layers(Runtime& runtime, std::span<const graph::Layer> layers, const TimingOptions& options,
                                const Runner& runner) {
  auto timings =
      time_interleaved(layers.size(), [&](std::size_t item) { return runtime.prepare(layers[item]); }, options, runner);
  Progress progress(runner, "memory and power", layers.size());
  for (std::size_t item = 0; item < layers.size() && !runner.cancelled(); ++item) {
    timings[item].usage = runtime.measure_usage(layers[item]);
    progress.advance();
  }
  return timings;
}

}  // namespace archcast::measure
