#include "neural/replay.hpp"

#ifdef ARCHCAST_CUDA
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#endif

#include "neural/compute.hpp"

namespace archcast::neural {
#ifdef ARCHCAST_CUDA
namespace {

/// After a spoiled capture, LibTorch throws before it tells its allocators. The device's would never free its cache,
/// and that of pinned memory would go on asking the graph, which is gone, whether an allocation is part of it.
void abandon_pool(torch::Device device, const c10::MempoolId_t& pool) {
  try {
    c10::cuda::CUDACachingAllocator::endAllocateToPool(device.index(), pool);
  } catch (const c10::Error&) {
    return;  // This LibTorch has told it already.
  }
  c10::cuda::CUDACachingAllocator::releasePool(device.index(), pool);
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR > 10
  at::getHostAllocator(at::kCUDA)->end_allocate_to_pool(pool);
  at::getHostAllocator(at::kCUDA)->release_pool(pool);
#endif
}

}  // namespace
#endif

Replay::Replay(std::string name, std::function<void()> work, Capture capture, Runner runner)
    : name_(std::move(name)), work_(std::move(work)), capture_(std::move(capture)), runner_(std::move(runner)) {}

void Replay::operator()() {
  constexpr int warm_up = 3;  // libraries set themselves up in the first calls, which cannot be captured
  if (capture_ && calls_++ == warm_up) {
    try {
      recorded_ = capture_(work_);
    } catch (const std::exception& error) {
      runner_.warn("{} could not be captured as a CUDA graph, and goes on without: {}", name_, first_line(error));
    }
  }
  recorded_ ? recorded_() : work_();
}

Replay::Capture Replay::capture_for([[maybe_unused]] torch::Device device) {
#ifdef ARCHCAST_CUDA
  if (!device.is_cuda()) return {};
  return [device](const std::function<void()>& work) {
    torch::cuda::synchronize(device.index());
    // The default stream cannot be captured. Replays run on whichever stream is current.
    const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool(false, device.index()));
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    const c10::MempoolId_t pool = at::cuda::graph_pool_handle();
    graph->capture_begin(pool);
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    // The stream and the generator must leave capture in any case. That throws if the capture was spoiled.
    try {
      graph->capture_end();
    } catch (const c10::Error&) {
      if (!failure) failure = std::current_exception();
      static_cast<void>(cudaGetLastError());
      abandon_pool(device, pool);
      at::Generator generator = at::globalContext().defaultGenerator(device);
      const std::scoped_lock lock(generator.mutex());
      generator.graphsafe_set_state(generator.clone());
    }
    if (failure) std::rethrow_exception(failure);
    return std::function<void()>([graph] { graph->replay(); });
  };
#else
  return {};
#endif
}

}  // namespace archcast::neural
