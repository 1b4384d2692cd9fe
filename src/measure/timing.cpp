#include "measure/timing.hpp"

#include <dlfcn.h>

#include <fstream>
#include <numeric>

#include "core/log.hpp"
#include "core/signals.hpp"
#include "data/table.hpp"
#include "nn/runnable.hpp"
#include "stats/metrics.hpp"

namespace archcast {
namespace {

using Work = std::function<void()>;

std::string cpu_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "cpu";
}

/// Through the driver's library, which is there whenever a GPU is, so that a build without CUDA needs no headers.
std::string gpu_name(int index) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto get_name =
      reinterpret_cast<int (*)(char*, int, int)>(driver == nullptr ? nullptr : dlsym(driver, "cuDeviceGetName"));
  std::array<char, 256> name{};
  return get_name != nullptr && get_name(name.data(), name.size() - 1, index) == 0 ? name.data() : "gpu";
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
    result.push_back({quantile(item, 0.5), quantile(item, 0.75) - quantile(item, 0.25), static_cast<int>(item.size())});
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

}  // namespace archcast
