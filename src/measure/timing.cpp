#include "measure/timing.hpp"

#include <numeric>

#include "core/log.hpp"
#include "core/signals.hpp"
#include "data/table.hpp"
#include "measure/sensors.hpp"
#include "nn/runnable.hpp"
#include "stats/metrics.hpp"

namespace archcast {
namespace {

using Work = std::function<void()>;

/// Hears of every allocation and release that LibTorch makes on this thread.
class PeakMemory final : public c10::MemoryReportingInfoBase {
 public:
  static std::int64_t of(const Work& work) {
    const auto listener = std::make_shared<PeakMemory>();
    const c10::DebugInfoGuard guard(c10::DebugInfoKind::PROFILER_STATE, listener);
    work();
    return listener->peak_;
  }

  void reportMemoryUsage(void* /*pointer*/, std::int64_t change, std::size_t /*allocated*/, std::size_t /*reserved*/,
                         c10::Device /*device*/) override {
    peak_ = std::max(peak_, held_ += change);
  }
  bool memoryProfilingEnabled() const override { return true; }

 private:
  std::int64_t held_ = 0;
  std::int64_t peak_ = 0;
};

/// A layer with random weights and inputs, and the bytes that those take.
std::pair<Work, std::int64_t> prepare_layer(const Layer& layer, RandomWeights& random) {
  const auto input = [&](int channels, int height, int width) {
    const Tensor values = random.values({layer.batch, channels, height, width});
    return layer.layout == Layout::nhwc ? values : values.contiguous();
  };
  std::vector<Tensor> tensors{input(layer.in_c, layer.in_h, layer.in_w)};
  if (layer.op == Op::add) tensors.push_back(input(layer.in_c, layer.in_h, layer.in_w));
  if (layer.op == Op::mul) tensors.push_back(input(layer.in_c, 1, 1));  // a gate, as in squeeze-excite
  if (layer.op == Op::concat && layer.out_c > layer.in_c)
    tensors.push_back(input(layer.out_c - layer.in_c, layer.in_h, layer.in_w));
  LayerWeights weights = random(layer);
  if (layer.layout == Layout::nchw && weights.weight.defined()) weights.weight = weights.weight.contiguous();
  std::int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += static_cast<std::int64_t>(tensor.nbytes());
  for (const Tensor& tensor : {weights.weight, weights.bias})
    bytes += tensor.defined() ? static_cast<std::int64_t>(tensor.nbytes()) : 0;
  return {[=] { run_layer(layer, weights, tensors); }, bytes};
}

/// One pass's timing: the median of the runs that fit in a few milliseconds, after two that warm up.
double time_once(const Work& work, torch::Device device) {
  const auto run = [&] {
    const Stopwatch clock;
    work();
    if (device.is_cuda()) torch::cuda::synchronize(device.index());
    return 1000 * clock.seconds();
  };
  run();
  const double guess = run();
  std::vector<double> times(std::clamp(static_cast<int>(5 / guess), 1, 25));
  std::ranges::generate(times, run);
  return quantile(times, 0.5);
}

/// `prepare` builds item i. It is called again in every pass, as all items together would not fit in memory.
std::vector<Timing> time_interleaved(std::size_t count, torch::Device device, const TimingOptions& options,
                                     const std::function<Work(std::size_t)>& prepare) {
  const c10::InferenceMode inference;
  std::vector<std::vector<double>> times(count);
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  Rng rng(options.seed);
  Progress progress("timing", count * options.repeats);
  for (int pass = 0; pass < options.repeats; ++pass) {
    rng.shuffle(order);
    for (const std::size_t item : order) {
      if (stop_requested()) break;
      times[item].push_back(time_once(prepare(item), device));
      progress.advance();
    }
  }
  std::vector<Timing> result;
  result.reserve(count);
  for (const auto& item : times) {
    result.push_back({.median_ms = quantile(item, 0.5),
                      .spread_ms = quantile(item, 0.75) - quantile(item, 0.25),
                      .passes = static_cast<int>(item.size())});
  }
  return result;
}

}  // namespace

Machine describe_machine(const ComputeOptions& compute) {
  const torch::Device device = prepare_device(compute);
  Machine machine{device.is_cuda() ? gpu_name(device.index()) : cpu_name(), at::get_num_threads(), library_version()};
  machine.short_name = column_key(machine.processor) + (device.is_cuda() ? "" : fmt::format("_t{}", machine.threads));
  return machine;
}

std::vector<Timing> time_networks(const Space& space, std::span<const Architecture> architectures, int batch,
                                  const TimingOptions& options) {
  const torch::Device device = prepare_device(options.compute);
  RandomWeights random(device, options.seed);
  return time_interleaved(architectures.size(), device, options, [&](std::size_t item) -> Work {
    const int side = architectures[item].resolution;
    const auto network = std::make_shared<RunnableNetwork>(space.layer_graph(architectures[item]),
                                                           [&](const Layer& layer, int) { return random(layer); });
    return [network, images = random.values({batch, 3, side, side})] { network->forward(images); };
  });
}

std::vector<Timing> time_layers(std::span<const Layer> layers, const TimingOptions& options) {
  const torch::Device device = prepare_device(options.compute);
  RandomWeights random(device, options.seed);
  auto timings = time_interleaved(layers.size(), device, options,
                                  [&](std::size_t item) { return prepare_layer(layers[item], random).first; });

  const c10::InferenceMode inference;
  const EnergyMeter meter = device.is_cuda() ? gpu_energy_meter(device.index()) : cpu_energy_meter();
  Progress progress("memory and power", layers.size());
  for (std::size_t item = 0; item < layers.size() && !stop_requested(); ++item) {
    const auto [work, bytes] = prepare_layer(layers[item], random);
    work();  // so that buffers which the library keeps for good are not counted
    timings[item].memory_mb = static_cast<double>(bytes + PeakMemory::of(work)) / (1 << 20);
    timings[item].power_w = mean_power(meter, device.is_cuda() ? 0.5 : 0.05, [&] {
      work();
      if (device.is_cuda()) torch::cuda::synchronize(device.index());
    });
    progress.advance();
  }
  return timings;
}

void emit_network(const Space& space, const Architecture& architecture, const Path& file, std::uint64_t seed) {
  RandomWeights random(torch::kCPU, seed);
  RunnableNetwork(space.layer_graph(architecture), [&](const Layer& layer, int) {
    return random(layer);
  }).save(file, architecture.resolution);
}

}  // namespace archcast
