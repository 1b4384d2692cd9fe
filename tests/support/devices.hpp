#pragma once

#include "neural/torch.hpp"
#include "support/support.hpp"

namespace archcast {

/// A process that has the stand-in takes that for its accelerator, so it can test no other.
inline std::vector<const char*> tested_devices() {
  if (c10::is_privateuse1_backend_registered()) return {"standin"};
  return {"cpu", "cuda"};
}

/// Runs a test on each of those.
class OnDevice : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (device().is_cuda() && !torch::cuda::is_available()) GTEST_SKIP() << "there is no GPU, or LibTorch has no CUDA";
    torch::manual_seed(0);
  }
  static torch::Device device() { return {GetParam()}; }
};

// NOLINTBEGIN(bugprone-macro-parentheses): a class name cannot have them
#define ON_EACH_DEVICE(Suite)       \
  class Suite : public OnDevice {}; \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(tested_devices()), [](const auto& test) { return test.param; })
// NOLINTEND(bugprone-macro-parentheses)

inline double largest_gap(const neural::Tensor& a, const neural::Tensor& b) {
  return (a.cpu() - b.cpu()).abs().max().item<double>();
}

}  // namespace archcast
