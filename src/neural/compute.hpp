#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/runner.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// The message without the stack trace and the advice that LibTorch adds to it.
std::string first_line(const std::exception& error);

/// Runs a kernel on the device. Gives the reason if that fails, as it does on a GPU that is full, busy or too old for
/// this build.
std::optional<std::string> why_unusable(torch::Device device);

/// Throws a UserError if there is no such device, or it cannot be used. For `auto` it warns and takes the CPU instead.
torch::Device choose_device(const Runner& runner);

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

std::string library_version();

}  // namespace archcast::neural
