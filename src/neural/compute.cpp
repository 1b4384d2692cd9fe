#include "neural/compute.hpp"

#include <ATen/detail/CUDAHooksInterface.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "measure/launch.hpp"
#include "neural/precision.hpp"

namespace archcast::neural {

namespace {

long gpu_count() { return static_cast<unsigned char>(torch::cuda::device_count()); }

/// A device that a library has added to LibTorch, as the tests do.
std::optional<torch::Device> added_device() {
  if (!c10::is_privateuse1_backend_registered()) return std::nullopt;
  return torch::Device(torch::kPrivateUse1, 0);
}

torch::Device best_usable_device(const Runner& runner) {
  std::optional<torch::Device> device = added_device();
  if (gpu_count() > 0) device = {torch::kCUDA, static_cast<c10::DeviceIndex>(measure::local_rank() % gpu_count())};
  if (!device) {
    if (at::detail::getCUDAHooks().isBuilt() && std::filesystem::exists("/dev/nvidiactl"))
      runner.warn("using the CPU: the GPUs are hidden, or their driver is too old for {}", library_version());
    return torch::kCPU;
  }
  const auto reason = why_unusable(*device);
  if (!reason) return *device;
  runner.warn("using the CPU, since {} cannot run {}: {}", device->str(), library_version(), *reason);
  return torch::kCPU;
}

torch::Device named_device(const Runner& runner) {
  const std::string name = lower(runner.device);
  if (const auto added = added_device(); added && name == c10::get_privateuse1_backend()) return *added;
  const auto index = name == "cuda" ? 0 : (name.starts_with("cuda:") ? parse_integer(name.substr(5)) : std::nullopt);
  if (!index || *index < 0) fail("{} {}: use auto, cpu, cuda or cuda:N", option_name("device"), runner.device);
  if (*index >= gpu_count()) {
    fail("{0} {1}: {2}; use {0} cpu", option_name("device"), runner.device,
         !at::detail::getCUDAHooks().isBuilt() ? "no GPU can be used, since this build's LibTorch has no CUDA"
                                               : "CUDA finds " + count_of(gpu_count(), "GPU"));
  }
  // Plain "cuda" is the rank's own GPU, so that ranks on one machine do not all take the first.
  return {torch::kCUDA, static_cast<c10::DeviceIndex>(name == "cuda" ? measure::local_rank() % gpu_count() : *index)};
}

}  // namespace

std::string first_line(const std::exception& error) {
  const std::string_view message = error.what();
  return std::string(message.substr(0, message.find('\n')));
}

std::optional<std::string> why_unusable(torch::Device device) {
  try {
    torch::ones({1}, device).cpu();
    return std::nullopt;
  } catch (const c10::Error& error) {
    return first_line(error);
  }
}

torch::Device choose_device(const Runner& runner) {
  if (lower(runner.device) == "cpu") return torch::kCPU;
  if (lower(runner.device) == "auto") {
    static const torch::Device best = best_usable_device(runner);  // The process keeps to one, and warns once.
    return best;
  }
  const torch::Device device = named_device(runner);
  if (const auto reason = why_unusable(device))
    fail("{0} {1}: it cannot run {2}: {3}; use {0} cpu", option_name("device"), runner.device, library_version(),
         *reason);
  return device;
}

ComputeScope::ComputeScope(const Runner& runner)
    : device_(choose_device(runner)),
      current_device_(device_),
      threads_before_(at::get_num_threads()),
      cudnn_tf32_before_(device_.is_cuda() && at::globalContext().allowTF32CuDNN()),
      cublas_tf32_before_(device_.is_cuda() && at::globalContext().allowTF32CuBLAS()),
      bfloat16_before_(use_bfloat16(runner.precision == Precision::bf16)) {
  if (runner.threads > 0 && runner.threads != threads_before_) at::set_num_threads(runner.threads);
  if (!device_.is_cuda()) return;
  at::globalContext().setAllowTF32CuDNN(runner.precision != Precision::fp32);
  at::globalContext().setAllowTF32CuBLAS(runner.precision != Precision::fp32);
}

ComputeScope::~ComputeScope() {
  use_bfloat16(bfloat16_before_);
  if (at::get_num_threads() != threads_before_) at::set_num_threads(threads_before_);
  if (!device_.is_cuda()) return;
  at::globalContext().setAllowTF32CuDNN(cudnn_tf32_before_);
  at::globalContext().setAllowTF32CuBLAS(cublas_tf32_before_);
}

RandomScope::RandomScope(torch::Device device) {
  for (const torch::Device owner : {torch::Device(torch::kCPU), device}) {
    at::Generator generator = at::globalContext().defaultGenerator(owner);
    const std::scoped_lock lock(generator.mutex());
    states_.emplace_back(generator, generator.get_state());
  }
}

RandomScope::~RandomScope() {
  for (auto& [generator, state] : states_) {
    const std::scoped_lock lock(generator.mutex());
    generator.set_state(state);
  }
}

Runner at_full_precision(Runner runner) {
  runner.precision = Precision::fp32;
  return runner;
}

void seed_device(const torch::Device& device, std::uint64_t seed) {
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(seed);
}

std::string library_version() {
  const auto& cuda = at::detail::getCUDAHooks();
  if (!cuda.isBuilt()) return "LibTorch " TORCH_VERSION " (CPU)";
  return fmt::format("LibTorch {} (CUDA {}.{})", TORCH_VERSION, cuda.versionCUDART() / 1000,
                     cuda.versionCUDART() % 1000 / 10);
}

}  // namespace archcast::neural
