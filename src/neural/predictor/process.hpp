#pragma once

#include <array>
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

/// The Matérn 3/2 kernel between the rows of a and b, which are already divided by their length scales.
Tensor matern_between(const Tensor& a, const Tensor& b);

/// The LibTorch twin of Forest.
class TorchForest : public torch::nn::Module {
 public:
  explicit TorchForest(const gp::Forest& forest);
  /// features [batch, columns] -> each tree's prediction [batch, trees]
  Tensor forward(const Tensor& features) const;

 private:
  int depth_;
  Tensor columns_, thresholds_, children_, values_;  ///< [nodes]
  Tensor roots_;                                     ///< [1, trees]
};

/// The LibTorch twin of LabelModel, for guidance and exports. It computes in float64.
class TorchProcess : public torch::nn::Module {
 public:
  explicit TorchProcess(const gp::LabelModel& model);

  /// features [batch, columns] -> estimates [batch, 3]
  Tensor forward(const Tensor& features) const;

 private:
  /// The mean, the variance and the residual variance [batch], on the learned scale.
  std::array<Tensor, 3> predict_process(const Tensor& features) const;
  Tensor to_label_units(const Tensor& learned) const;

  gp::Warp warp_;
  gp::CollapseEdge collapse_;
  double kernel_variance_, noise_, tree_share_;
  bool boosted_;
  std::shared_ptr<TorchForest> trees_, collapse_trees_;  ///< Null if the model has none.
  Tensor quantiles_, knots_, values_;
  Tensor poor_shares_;  ///< For each field, the share of the distribution that lies on its poor side.
  Tensor columns_, centre_, linear_scale_, kernel_scale_, inducing_, whiten_, mean_;
  std::vector<Tensor> factor_;  ///< In blocks of columns, each without the rows of zeros at its foot.
};

/// The LibTorch twin of SourceScaling.
class TorchSourceScaling : public torch::nn::Module {
 public:
  explicit TorchSourceScaling(const gp::SourceScaling& scaling);
  /// [batch, sources] -> the same shape
  Tensor forward(const Tensor& sources) const;

 private:
  gp::TransferScale scale_;
  double ceiling_;
  Tensor knots_;  ///< [knots, sources]. Undefined unless the scale is that of ranks.
};

/// The LibTorch twin of TransferRegressor.
class TorchTransfer : public torch::nn::Module {
 public:
  TorchTransfer(const model::TransferRegressor& regressor, const model::StructureFeatures& structure);

  /// sources [batch, sources], nodes [batch, nodes, operations], numbers as in GraphBatch -> estimates [batch, 3]
  Tensor forward(const Tensor& sources, const Tensor& nodes, const Tensor& numbers);

 private:
  std::shared_ptr<TorchSourceScaling> scaling_;
  Structure structure_;
  std::shared_ptr<TorchProcess> process_;
};

}  // namespace archcast::neural
