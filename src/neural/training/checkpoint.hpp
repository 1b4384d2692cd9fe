#pragma once

#include <vector>

#include "core/files.hpp"
#include "model/journal.hpp"
#include "neural/ranks/ranks.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// All that the loop needs to go on as it would have. Its random draws follow from the seed and the step.
struct Checkpoint {
  /// Each is all parameters as one vector.
  Tensor weights, first_moment, second_moment, average, best;
  Tensor loss_sum;  ///< Since the last check.
  Tensor in_use;    ///< FlatLayout::in_use(). A file leaves the gaps out, so it is the same on every device.
  int step = 0;
  std::vector<model::LogEntry> log;

  /// The state before the first step. It shares `weights`.
  static Checkpoint start(const Tensor& weights, const Tensor& in_use);

  void save(const Path& path) const;
  /// Overwrites the tensors in place. Throws a UserError if the file is damaged or of another model.
  void load(const Path& path);
  /// Gives every rank the state of the first.
  void broadcast(const Ranks& ranks);
};

}  // namespace archcast::neural
