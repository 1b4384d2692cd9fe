#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/structure_features.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// The differentiable twin of StructureFeatures, for soft nodes and for exports. It has nothing to learn. It is
/// given the graph features and the known features, and passes them on.
class StructureImpl : public torch::nn::Module {
 public:
  /// Unless `derived`, the features are only the node matrix and the numbers.
  StructureImpl(const model::StructureFeatures& features, bool derived);

  /// nodes [batch, nodes, operations], numbers as in GraphBatch -> [batch, width()]
  Tensor forward(const Tensor& nodes, const Tensor& numbers);

  std::int64_t width() const { return width_; }

 private:
  struct Paths {
    Tensor live;  ///< [batch, paths], for the set of all operations that carry a signal.
    std::vector<Tensor> features;
  };

  Paths trace_paths(const Tensor& nodes) const;

  std::vector<space::NumberVariable> variables_;
  std::optional<std::size_t> resolution_index_;  ///< Nothing if feature maps play no part.
  std::vector<space::SumTable> tables_;
  std::int64_t width_;
  std::int64_t given_width_;  ///< How many of the features are given with the numbers.
  Tensor strides_;
  std::vector<Tensor> sum_weights_;
  std::vector<Tensor> sum_factors_;  ///< For each table, its product_factors(). Undefined if it has none.
  Tensor on_path_;                   ///< [paths, nodes]
  Tensor live_sets_;                 ///< [operations, sets]
  Tensor counted_sets_;              ///< [operations, sets]
};
TORCH_MODULE(Structure);

}  // namespace archcast::neural
