#include "core/parallel.hpp"

#include <sched.h>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

namespace archcast::core {
namespace {

using Clock = std::chrono::steady_clock;
using Work = std::function<void(std::size_t)>;

/// Threads that help their owner with the items of one job at a time. The owner waits only for items that have been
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

  void run(std::size_t count, const Work& work) {
    work_ = &work;
    count_ = count;
    unfinished_ = static_cast<int>(count);
    unclaimed_ = count;
    wake_workers();
    while (run_next_item()) {
    }
    const auto deadline = Clock::now() + polling_time;
    for (int left = unfinished_; left > 0; left = unfinished_) {
      if (Clock::now() > deadline) unfinished_.wait(left);
    }
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  /// How long a thread polls before it sleeps. It spans the gaps between the kernels of a training step, since waking
  /// a thread takes about as long as a small item does.
  static constexpr std::chrono::milliseconds polling_time{2};

  void wake_workers() {
    ++wake_ups_;
    wake_ups_.notify_all();
  }

  /// Returns false if no item was left. A job cannot end while an item is held, so `work_` is read after the claim.
  bool run_next_item() {
    std::size_t left = unclaimed_;
    while (left > 0 && !unclaimed_.compare_exchange_weak(left, left - 1)) {
    }
    if (left == 0) return false;
    try {
      if (!failed_) (*work_)(count_ - left);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_one();
    return true;
  }

  void serve(const std::stop_token& stop) {
    auto last_busy = Clock::now();
    for (unsigned seen = wake_ups_; !stop.stop_requested(); seen = wake_ups_) {
      // If another process wants this core, it should get it now, and not while this thread holds an item.
      std::this_thread::yield();
      if (!run_next_item()) {
        if (Clock::now() < last_busy + polling_time) continue;
        wake_ups_.wait(seen);
      }
      last_busy = Clock::now();
    }
  }

  const Work* work_ = nullptr;
  std::size_t count_ = 0;
  std::atomic<std::size_t> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<unsigned> wake_ups_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;  ///< They come last, so that they are joined before the rest is destroyed.
};

}  // namespace

int thread_count(int threads) {
  cpu_set_t cores;
  if (threads > 0) return threads;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void parallel_for(std::size_t count, int threads, const Work& work) {
  const int helpers = count > 1 ? thread_count(threads) - 1 : 0;
  if (helpers == 0) {
    for (std::size_t index = 0; index < count; ++index) work(index);
    return;
  }
  // Each thread keeps the pool that it used last. It is taken out while it works, so a nested call gets another.
  thread_local std::pair<int, std::unique_ptr<WorkerPool>> idle;
  auto pool = idle.first == helpers && idle.second ? std::move(idle.second) : std::make_unique<WorkerPool>(helpers);
  pool->run(count, work);
  idle = {helpers, std::move(pool)};
}

}  // namespace archcast::core
