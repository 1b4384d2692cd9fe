#pragma once

#include "neural/torch.hpp"

namespace archcast::neural {

/// Chooses bfloat16 for all that HalfPrecision covers, on this thread. Returns the choice before.
bool use_bfloat16(bool use);

/// While one lives, products are in bfloat16 if that was chosen. It covers the bulk of a model's work, and not its
/// structure features, heads or exports, which need more than three digits.
class HalfPrecision {
 public:
  explicit HalfPrecision(torch::Device device);
  ~HalfPrecision();
  HalfPrecision(const HalfPrecision&) = delete;
  HalfPrecision& operator=(const HalfPrecision&) = delete;

  static bool active(torch::Device device);

 private:
  c10::DeviceType type_;
  bool before_;
};

}  // namespace archcast::neural
