#pragma once

#include <cstddef>
#include <functional>

namespace archcast::inline core {

/// `threads`, or if that is 0, the cores that this process may use.
int thread_count(int threads);

/// Calls `work` with each index below `count`, in rising order of their starts. After an exception no more are started,
/// and the first is thrown again.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

}  // namespace archcast::inline core
