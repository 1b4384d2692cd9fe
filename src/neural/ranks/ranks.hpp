#pragma once

#include <memory>
#include <string>

#include "core/runner.hpp"
#include "measure/shard.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// The processes that train one model together, by way of LibTorch's c10d. All must make the same calls in the same
/// order. A call throws once a rank is lost.
class Ranks {
 public:
  /// This process alone.
  Ranks() = default;

  /// Meets the other processes of the launcher, if one started this. They stay apart unless all have the same `job`.
  static Ranks join(const std::string& job, torch::Device device, const Runner& runner);
  /// Waits until every rank has finished its last call, after which a process may end.
  void leave() const;

  std::size_t count() const { return shard_.count; }
  bool is_first() const { return shard_.index == 0; }
  const measure::Shard& shard() const { return shard_; }
  /// How many of the ranks, with this one, run on the same cores.
  int ranks_sharing_cores() const { return ranks_sharing_cores_; }

  /// The sum of every rank's tensor, on its device. It may overwrite the tensor.
  Tensor all_reduce_sum(const Tensor& own) const;
  /// The first rank's tensor. All give one of that shape on the CPU, which may be overwritten.
  Tensor broadcast(const Tensor& own) const;
  bool any(bool own) const;

 private:
  struct Connections;

  measure::Shard shard_;
  int ranks_sharing_cores_ = 1;
  std::shared_ptr<Connections> connections_;
};

}  // namespace archcast::neural
