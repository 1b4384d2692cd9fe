#pragma once

#include <malloc.h>
#include <cstdlib>

namespace archcast::cli {

/// The process-wide settings under which archcast is fastest. Only a program's main() may make them.
inline void tune_process() {
  // By default glibc returns the pages of each large block to the system. Faulting them in again takes longer than the
  // arithmetic of these small models.
  mallopt(M_MMAP_THRESHOLD, 1 << 25);
  mallopt(M_TRIM_THRESHOLD, 1 << 29);
  mallopt(M_TOP_PAD, 1 << 24);
  // By default LLVM's OpenMP threads spin for 200 ms after each operator, on cores that other threads could use.
  setenv("KMP_BLOCKTIME", "1", 0);
}

}  // namespace archcast::cli
