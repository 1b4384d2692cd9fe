#pragma once

#include "neural/torch.hpp"
#include "space/path_features.hpp"

namespace archcast::neural {

/// The LibTorch twin of PathFeatures, for exports. It takes a cell in any numbering.
class TorchPathFeatures : public torch::nn::Module {
 public:
  explicit TorchPathFeatures(const space::PathFeatures& features);
  /// nodes [batch, nodes, operations], adjacency [batch, nodes, nodes] -> [batch, features]. Every node in use must lie
  /// on a path.
  Tensor forward(const Tensor& nodes, const Tensor& adjacency) const;

 private:
  bool counts_pairs_;
  Tensor sets_;     ///< [operations, sets], with a 1 for each member.
  Tensor weights_;  ///< [operations]. Undefined if they are not known.
};

}  // namespace archcast::neural
