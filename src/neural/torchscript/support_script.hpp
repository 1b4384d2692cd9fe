#pragma once

#include "model/support.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// The LibTorch twin of Support::mark().
class TorchSupport : public torch::nn::Module {
 public:
  /// `structure_width` and `nodes` are the widths of the first two parts of `quantities`.
  TorchSupport(const model::Support& support, std::int64_t structure_width, std::int64_t nodes);

  /// estimates [batch, 3 or more], quantities [batch, columns] -> [batch, 4], whose last column is 1 for a row outside.
  /// The quantities are the structure features, whether each node is empty, and the task's code.
  Tensor forward(const Tensor& estimates, const Tensor& quantities) const;

 private:
  bool logarithmic_;
  double least_label_, most_label_;
  Tensor columns_, least_, most_, growth_;
  /// For each range: the column that says whether its node is empty, and 1 if it applies only where that is in use.
  Tensor node_columns_, needs_node_;
};

}  // namespace archcast::neural
