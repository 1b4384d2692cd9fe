#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/runner.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// Work that is done over and over. On a GPU, where these small models are bound by launches, it is captured as a CUDA
/// graph after a few calls and replayed from then on. If capture fails, it says so and goes on without.
///
/// The work must launch the same kernels on the same tensors each time, and never wait for the device.
class Replay {
 public:
  /// Records `work` without running it, and returns what runs the record. Throws if that cannot be done.
  using Capture = std::function<std::function<void()>(const std::function<void()>& work)>;

  /// `name` is for the warning. With no `capture`, it only calls `work`.
  Replay(std::string name, std::function<void()> work, Capture capture, Runner runner = {});

  void operator()();

  /// Empty unless the device is a GPU.
  static Capture capture_for(torch::Device device);

 private:
  std::string name_;
  std::function<void()> work_;
  Capture capture_;
  Runner runner_;
  int calls_ = 0;
  std::function<void()> recorded_;
};

}  // namespace archcast::neural
