#include "neural/device_choice.hpp"

#include <ATen/detail/CUDAHooksInterface.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "measure/launch.hpp"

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

std::string library_version() {
  const auto& cuda = at::detail::getCUDAHooks();
  if (!cuda.isBuilt()) return "LibTorch " TORCH_VERSION " (CPU)";
  return fmt::format("LibTorch {} (CUDA {}.{})", TORCH_VERSION, cuda.versionCUDART() / 1000,
                     cuda.versionCUDART() % 1000 / 10);
}

}  // namespace archcast::neural
