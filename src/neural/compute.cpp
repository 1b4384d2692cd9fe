#include "neural/compute.hpp"

#include <ATen/detail/CUDAHooksInterface.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "measure/shard.hpp"
#include "neural/precision.hpp"

namespace archcast::neural {

torch::Device choose_device(const Runner& runner) {
  const std::string name = lower(runner.device);
  if (name == "cpu") return torch::kCPU;
  const long gpus = static_cast<unsigned char>(torch::cuda::device_count());
  if (name == "auto")
    return gpus > 0 ? torch::Device(torch::kCUDA, static_cast<c10::DeviceIndex>(measure::local_rank() % gpus))
                    : torch::Device(torch::kCPU);

  const auto index = name == "cuda" ? 0 : (name.starts_with("cuda:") ? parse_integer(name.substr(5)) : std::nullopt);
  if (!index || *index < 0) fail("{} {}: use auto, cpu, cuda or cuda:N", option_name("device"), runner.device);
  if (*index >= gpus) {
    fail("{0} {1}: {2}; use {0} cpu", option_name("device"), runner.device,
         !at::detail::getCUDAHooks().isBuilt() ? "no GPU can be used, since this build's LibTorch has no CUDA"
                                               : "CUDA finds " + count_of(gpus, "GPU"));
  }
  return {torch::kCUDA, static_cast<c10::DeviceIndex>(*index)};
}

ComputeScope::ComputeScope(const Runner& runner)
    : device_(choose_device(runner)),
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
