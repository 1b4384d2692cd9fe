#include "neural/kernels/work_sharing.hpp"

#include <ATen/Parallel.h>
#include <dlfcn.h>
#include <omp.h>

#include <atomic>
#include "core/parallel.hpp"

namespace archcast::neural {
namespace {

/// The threads of the SerialOperators that is in force on this thread, or 0.
thread_local int own_threads = 0;

/// Sets MKL's number of threads for the calling thread and returns the former one, if LibTorch uses MKL.
int exchange_mkl_threads(int threads) {
  static const auto set = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "MKL_Set_Num_Threads_Local"));
  return set == nullptr ? 0 : set(threads);
}

}  // namespace

void share_chunks(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  if (own_threads > 0)
    return parallel_for(count, own_threads, [&](std::size_t chunk) { work(static_cast<std::int64_t>(chunk)); });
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
  own_threads = openmp_threads_ = at::get_num_threads();
  omp_set_num_threads(1);
  mkl_threads_ = exchange_mkl_threads(1);
}

SerialOperators::~SerialOperators() {
  if (openmp_threads_ == 1) return;
  own_threads = 0;
  omp_set_num_threads(openmp_threads_);
  exchange_mkl_threads(mkl_threads_);
}

}  // namespace archcast::neural
