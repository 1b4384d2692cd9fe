#include "neural/kernels/work_sharing.hpp"

#include <ATen/Parallel.h>
#include <dlfcn.h>
#include <omp.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

namespace archcast::neural {
namespace {

using Clock = std::chrono::steady_clock;
using ChunkWork = std::function<void(std::int64_t)>;

/// Threads that help their owner with the chunks of one job at a time. The owner waits only for chunks that have been
/// claimed, so a worker that has no core delays nothing.
class WorkerPool {
 public:
  explicit WorkerPool(int workers) {
    while (std::ssize(workers_) < workers) workers_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }

  ~WorkerPool() {
    for (std::jthread& worker : workers_) worker.request_stop();
    wake_workers();
  }

  int size() const { return static_cast<int>(workers_.size()); }

  void run(std::int64_t count, const ChunkWork& work) {
    work_ = &work;
    count_ = count;
    unfinished_ = static_cast<int>(count);
    unclaimed_ = count;
    wake_workers();
    while (run_next_chunk()) {
    }
    const auto deadline = Clock::now() + polling_time;
    for (int left = unfinished_; left > 0; left = unfinished_) {
      if (Clock::now() > deadline) unfinished_.wait(left);
    }
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  /// How long a thread polls before it sleeps. It spans the gaps between the kernels of a step, since waking a thread
  /// takes about as long as a small chunk does.
  static constexpr std::chrono::milliseconds polling_time{2};

  void wake_workers() {
    ++wake_ups_;
    wake_ups_.notify_all();
  }

  /// Returns false if no chunk was left. A job cannot end while a chunk is held, so `work_` is read after the claim.
  bool run_next_chunk() {
    std::int64_t left = unclaimed_;
    while (left > 0 && !unclaimed_.compare_exchange_weak(left, left - 1)) {
    }
    if (left == 0) return false;
    try {
      (*work_)(count_ - left);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_one();
    return true;
  }

  void serve(const std::stop_token& stop) {
    auto last_busy = Clock::now();
    for (unsigned seen = wake_ups_; !stop.stop_requested(); seen = wake_ups_) {
      // If another process wants this core, it should get it now, and not while this thread holds a chunk.
      std::this_thread::yield();
      if (!run_next_chunk()) {
        if (Clock::now() < last_busy + polling_time) continue;
        wake_ups_.wait(seen);
      }
      last_busy = Clock::now();
    }
  }

  const ChunkWork* work_ = nullptr;
  std::int64_t count_ = 0;
  std::atomic<std::int64_t> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<unsigned> wake_ups_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;  ///< They come last, so that they are joined before the rest is destroyed.
};

/// The pool of the SerialOperators that is in force on this thread, if any.
thread_local WorkerPool* active_pool = nullptr;

/// Sets MKL's number of threads for the calling thread and returns the former one, if LibTorch uses MKL.
int exchange_mkl_threads(int threads) {
  static const auto set = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "MKL_Set_Num_Threads_Local"));
  return set == nullptr ? 0 : set(threads);
}

}  // namespace

void share_chunks(std::int64_t count, const ChunkWork& work) {
  if (active_pool != nullptr && count > 1) {
    active_pool->run(count, work);
    return;
  }
  std::atomic<std::int64_t> next = 0;
  at::parallel_for(0, count, 1, [&](std::int64_t /*first*/, std::int64_t /*end*/) {
    for (std::int64_t chunk = next++; chunk < count; chunk = next++) work(chunk);
  });
}

void keep_operators_on_this_thread() {
  at::get_num_threads();  // LibTorch sets a new thread's count when it is first asked, which would undo ours.
  omp_set_num_threads(1);
}

// at::set_num_threads() would change the count for the whole process, and is too slow to call in every step.
SerialOperators::SerialOperators(bool enable) {
  if (!enable || at::get_num_threads() == 1 || at::in_parallel_region()) return;
  thread_local std::unique_ptr<WorkerPool> pool;
  openmp_threads_ = at::get_num_threads();
  if (!pool || pool->size() != openmp_threads_ - 1) pool = std::make_unique<WorkerPool>(openmp_threads_ - 1);
  active_pool = pool.get();
  omp_set_num_threads(1);
  mkl_threads_ = exchange_mkl_threads(1);
}

SerialOperators::~SerialOperators() {
  if (openmp_threads_ == 1) return;
  active_pool = nullptr;
  omp_set_num_threads(openmp_threads_);
  exchange_mkl_threads(mkl_threads_);
}

}  // namespace archcast::neural
