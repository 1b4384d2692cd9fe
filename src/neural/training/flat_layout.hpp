#pragma once

#include <cstdint>
#include <vector>

#include "neural/torch.hpp"

namespace archcast::neural {

/// How a model's parameters lie in one vector. Off the CPU each starts at a multiple of 256 bytes, as a tensor of its
/// own would: cuDNN reads 16 bytes at a time, and faults on a view that is not aligned. The gaps hold zeros.
class FlatLayout {
 public:
  explicit FlatLayout(const std::vector<Tensor>& parameters);

  /// `tensors` have the parameters' shapes.
  Tensor flatten(const std::vector<Tensor>& tensors) const;
  std::int64_t offset(std::size_t parameter) const { return offsets_[parameter]; }
  /// On the CPU: false for each place in a gap.
  const Tensor& in_use() const { return in_use_; }

 private:
  std::vector<std::int64_t> offsets_{0};  ///< The last is the vector's length.
  Tensor in_use_;
  Tensor zeros_;  ///< Enough for any gap.
};

}  // namespace archcast::neural
