#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace c10 {
struct Device;
}

namespace archcast {

/// Where archcast computes.
struct ComputeOptions {
  std::string device = "auto";     ///< auto, cpu, cuda or cuda:N
  int threads = 0;                 ///< 0 leaves it to LibTorch.
  std::string precision = "fp32";  ///< Or tf32 or bf16, for training and sampling.
};

/// Sets up the threads and the allocator, and returns the device. Throws a UserError if there is no such device.
c10::Device prepare_device(const ComputeOptions& options);

/// The same, for code that doesn't include LibTorch.
void check_device(const ComputeOptions& options);

/// The GPU's number, or nothing for the CPU.
std::optional<int> chosen_gpu(const ComputeOptions& options);

/// Seeds LibTorch's generator for the device.
void seed_device(const c10::Device& device, std::uint64_t seed);

/// Such as "LibTorch 2.10.0 (CUDA 13.0)".
std::string library_version();

}  // namespace archcast
