#include "nn/compute.hpp"

#include <malloc.h>

#include "core/error.hpp"
#include "core/shard.hpp"
#include "core/text.hpp"
#include "nn/precision.hpp"

namespace archcast {

torch::Device prepare_device(const ComputeOptions& options) {
  // By default glibc returns each large tensor's pages to the system. Faulting them in again takes longer than the
  // arithmetic of these small models.
  mallopt(M_MMAP_THRESHOLD, 1 << 26);
  mallopt(M_TRIM_THRESHOLD, 1 << 29);
  mallopt(M_TOP_PAD, 1 << 24);
  at::globalContext().setAllowTF32CuDNN(options.precision != "fp32");
  at::globalContext().setAllowTF32CuBLAS(options.precision != "fp32");
  use_bfloat16(options.precision == "bf16");
  if (options.threads > 0) at::set_num_threads(options.threads);

  const std::string name = lower(options.device);
  if (name == "cpu") return torch::kCPU;
  const long gpus = static_cast<unsigned char>(torch::cuda::device_count());
  if (name == "auto")
    return gpus > 0 ? torch::Device(torch::kCUDA, static_cast<c10::DeviceIndex>(local_rank() % gpus))
                    : torch::Device(torch::kCPU);
  const auto index = name == "cuda" ? 0 : (name.starts_with("cuda:") ? parse_integer(name.substr(5)) : std::nullopt);
  if (!index || *index < 0) fail("--device {}: use auto, cpu, cuda or cuda:N", options.device);
  if (*index >= gpus) {
    fail("--device {}: {}; use --device cpu", options.device,
         !at::detail::getCUDAHooks().isBuilt() ? "no GPU can be used, since this build's LibTorch has no CUDA"
                                               : "CUDA finds " + count_of(gpus, "GPU"));
  }
  return {torch::kCUDA, static_cast<c10::DeviceIndex>(*index)};
}

void check_device(const ComputeOptions& options) { prepare_device(options); }

std::optional<int> chosen_gpu(const ComputeOptions& options) {
  const torch::Device device = prepare_device(options);
  return device.is_cuda() ? std::optional<int>(device.index()) : std::nullopt;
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

}  // namespace archcast
