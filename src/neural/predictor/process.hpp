#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "model/regressors/transfer_regressor.hpp"
#include "neural/predictor/structure.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// The columns of a tensor of estimates.
namespace field {
enum Field : std::uint8_t { value, low, high };
}  // namespace field

/// The LibTorch twin of BoostedTrees.
class TorchTrees : public torch::nn::Module {
 public:
  explicit TorchTrees(const gp::BoostedTrees& trees);
  /// features [batch, columns] -> [batch]
  Tensor forward(const Tensor& features) const;

 private:
  Tensor columns_, thresholds_, leaves_;  ///< Of all trees, one after another.
  Tensor trees_;                          ///< [1, trees], the number of each.
};

/// The LibTorch twin of LabelModel, for guidance and exports. It computes in float64.
class TorchProcess : public torch::nn::Module {
 public:
  explicit TorchProcess(const gp::LabelModel& model);

  /// features [batch, columns] -> estimates [batch, 3]
  Tensor forward(const Tensor& features) const;

 private:
  Tensor to_label_units(const Tensor& learned) const;

  gp::Warp warp_;
  double kernel_variance_, noise_, tree_share_;
  std::shared_ptr<TorchTrees> trees_;  ///< Null unless they have a share.
  Tensor quantiles_, knots_, bends_;
  Tensor columns_, centre_, linear_scale_, kernel_scale_, inducing_, whiten_, mean_;
  std::vector<Tensor> factor_;  ///< In blocks of columns, each without the rows of zeros at its foot.
};

/// The LibTorch twin of TransferRegressor.
class TorchTransfer : public torch::nn::Module {
 public:
  TorchTransfer(const model::TransferRegressor& regressor, const model::StructureFeatures& structure);

  /// sources [batch, sources], nodes [batch, nodes, operations], numbers as in GraphBatch -> estimates [batch, 3]
  Tensor forward(const Tensor& sources, const Tensor& nodes, const Tensor& numbers);

 private:
  gp::TransferScale scale_;
  Tensor knots_;  ///< [knots, sources]. Undefined unless the scale is that of ranks.
  Structure structure_;
  std::shared_ptr<TorchProcess> process_;
};

}  // namespace archcast::neural
