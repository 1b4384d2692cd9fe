#pragma once

#include <cstdint>
#include <vector>

#include "core/runner.hpp"
#include "neural/device_choice.hpp"

namespace archcast::neural {

/// Applies a runner's device, threads and precision to LibTorch while it lives, and then puts back what was set before.
class ComputeScope {
 public:
  explicit ComputeScope(const Runner& runner);
  ~ComputeScope();
  ComputeScope(const ComputeScope&) = delete;
  ComputeScope& operator=(const ComputeScope&) = delete;

  torch::Device device() const { return device_; }

 private:
  torch::Device device_;
  c10::DeviceGuard current_device_;
  int threads_before_;
  bool cudnn_tf32_before_, cublas_tf32_before_, bfloat16_before_;
};

/// Lets work seed LibTorch's generators of the CPU and of a device, and restores their states afterwards.
class RandomScope {
 public:
  explicit RandomScope(torch::Device device);
  ~RandomScope();
  RandomScope(const RandomScope&) = delete;
  RandomScope& operator=(const RandomScope&) = delete;

 private:
  std::vector<std::pair<at::Generator, Tensor>> states_;
};

/// Predictions and features need more digits than training does.
Runner at_full_precision(Runner runner);

/// Seeds LibTorch's generator for the device.
void seed_device(const torch::Device& device, std::uint64_t seed);

}  // namespace archcast::neural
