#pragma once

#include <cstdint>

/// A device for tests, named "standin", which exists in any process that links or preloads this library. Its memory is
/// the host's and its kernels are the CPU's. Like a GPU, it refuses an operator whose tensors are on different devices.
/// It also counts what would hold a GPU up. It proves nothing about CUDA's own kernels.
///
/// If the variable STAND_IN_FAULT is set, every kernel fails with that message.
namespace archcast::stand_in {

struct Counts {
  std::int64_t waits = 0;    ///< Times that the host needed a result of the device.
  std::int64_t uploads = 0;  ///< Copies from the host.

  bool operator==(const Counts&) const = default;
};

/// Since the process began. The archcast program prints them as it ends.
__attribute__((visibility("default"))) Counts counts();

}  // namespace archcast::stand_in
