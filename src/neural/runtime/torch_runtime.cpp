#include "neural/runtime/torch_runtime.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "data/frame.hpp"
#include "measure/sensors.hpp"
#include "neural/compute.hpp"
#include "neural/runtime/runnable.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {
namespace {

/// Hears of every allocation and release that LibTorch makes on this thread.
class PeakMemory final : public c10::MemoryReportingInfoBase {
 public:
  static std::int64_t of(const measure::Work& work) {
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
std::pair<measure::Work, std::int64_t> prepare_layer(const graph::Layer& layer, RandomWeights& random) {
  const auto input = [&](int channels, int height, int width) {
    const Tensor values = random.values({layer.batch, channels, height, width});
    return layer.layout == graph::Layout::nhwc ? values : values.contiguous();
  };
  std::vector<Tensor> tensors{input(layer.in_c, layer.in_h, layer.in_w)};
  if (layer.op == graph::Op::add) tensors.push_back(input(layer.in_c, layer.in_h, layer.in_w));
  if (layer.op == graph::Op::mul) tensors.push_back(input(layer.in_c, 1, 1));  // a gate, as in squeeze-excite
  if (layer.op == graph::Op::concat && layer.out_c > layer.in_c)
    tensors.push_back(input(layer.out_c - layer.in_c, layer.in_h, layer.in_w));
  LayerWeights weights = random(layer);
  if (layer.layout == graph::Layout::nchw && weights.weight.defined()) weights.weight = weights.weight.contiguous();
  std::int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += static_cast<std::int64_t>(tensor.nbytes());
  for (const Tensor& tensor : {weights.weight, weights.bias})
    bytes += tensor.defined() ? static_cast<std::int64_t>(tensor.nbytes()) : 0;
  return {[=] { run_layer(layer, weights, tensors); }, bytes};
}

class TorchRuntime final : public measure::Runtime {
 public:
  TorchRuntime(std::uint64_t seed, const Runner& runner) : scope_(runner), random_(scope_.device(), seed) {
    // Networks are timed as PyTorch runs them by default. The scope restores the setting.
    if (scope_.device().is_cuda()) at::globalContext().setAllowTF32CuDNN(true);
  }

  using Runtime::prepare;

  measure::Machine machine() const override {
    const torch::Device device = scope_.device();
    measure::Machine machine{device.is_cuda() ? measure::gpu_name(device.index()) : measure::cpu_name(),
                             at::get_num_threads(),
                             library_version() + (device.is_cuda() ? " with TF32 convolutions" : "")};
    machine.short_name =
        data::column_key(machine.processor) + (device.is_cuda() ? "" : fmt::format("_t{}", machine.threads));
    return machine;
  }

  measure::Work prepare(const graph::Graph& graph, int batch) override {
    if (graph.layers.empty()) fail("LibTorch cannot run ONNX files");
    const auto network =
        std::make_shared<RunnableNetwork>(graph, [&](const graph::Layer& layer, int /*id*/) { return random_(layer); });
    const Tensor images = random_.values({batch, 3, graph.resolution(), graph.resolution()});
    return waiting([network, images] { network->forward(images); });
  }

  measure::Work prepare(const graph::Layer& layer) override { return waiting(prepare_layer(layer, random_).first); }

  measure::Usage measure_usage(const graph::Layer& layer) override {
    const torch::Device device = scope_.device();
    if (!meter_) meter_ = device.is_cuda() ? measure::gpu_energy_meter(device.index()) : measure::cpu_energy_meter();
    const auto [work, bytes] = prepare_layer(layer, random_);
    work();  // The first run allocates buffers that the library keeps for good, which must not count.
    const double memory_mb = static_cast<double>(bytes + PeakMemory::of(work)) / limits::mebibyte;
    return {measure::mean_power(*meter_, device.is_cuda() ? 0.5 : 0.05, waiting(work)), memory_mb};
  }

 private:
  /// The same work, which then waits for a GPU to finish.
  measure::Work waiting(measure::Work work) const {
    return [work = std::move(work), device = scope_.device()] {
      work();
      if (device.is_cuda()) torch::cuda::synchronize(device.index());
    };
  }

  ComputeScope scope_;
  c10::InferenceMode inference_;
  RandomWeights random_;
  std::optional<measure::EnergyMeter> meter_;
};

}  // namespace

std::unique_ptr<measure::Runtime> make_torch_runtime(std::uint64_t seed, const Runner& runner) {
  return std::make_unique<TorchRuntime>(seed, runner);
}

}  // namespace archcast::neural
