#include "neural/compute.hpp"

#include "neural/precision.hpp"

namespace archcast::neural {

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

}  // namespace archcast::neural
