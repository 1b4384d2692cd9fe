#pragma once

#include <cstdint>
#include <functional>

/// How archcast's CPU kernels use threads. A kernel cuts its work into chunks by the shapes alone, so its result does
/// not depend on the number of threads or on which of them takes a chunk.
namespace archcast::neural {

/// Calls `work` with each chunk below `count`. Each thread claims the next chunk when it is free. `work` may run on a
/// thread that LibTorch does not know, so it should use raw memory and not call operators.
void share_chunks(std::int64_t count, const std::function<void(std::int64_t)>& work);

/// While this lives, the calling thread runs LibTorch's operators alone, and share_chunks() uses as many threads of
/// archcast's own as LibTorch would have used. Other threads are not affected.
///
/// OpenMP ends each operator at a barrier that all its threads must reach. With hundreds of small operators in a step,
/// one thread that has lost its core to another process holds up every one of them.
class SerialOperators {
 public:
  /// Does nothing unless `enable` is true.
  explicit SerialOperators(bool enable = true);
  ~SerialOperators();
  SerialOperators(const SerialOperators&) = delete;
  SerialOperators& operator=(const SerialOperators&) = delete;

 private:
  int openmp_threads_ = 1;  ///< The count to restore. It stays 1 if nothing was changed.
  int mkl_threads_ = 0;
};

/// For a thread that is one of many workers: LibTorch's operators start no threads of their own from it.
void keep_operators_on_this_thread();

}  // namespace archcast::neural
