#pragma once

#include <memory>

#include "model/regressors/new_task_regressor.hpp"
#include "neural/predictor/process.hpp"

namespace archcast::neural {

/// The LibTorch twin of TaskLikeness.
class TorchLikeness : public torch::nn::Module {
 public:
  explicit TorchLikeness(const gp::TaskLikeness& likeness);
  /// descriptions [batch, numbers] -> weights [batch or 1, tasks]
  Tensor forward(const Tensor& descriptions) const;

 private:
  Tensor base_;
  Tensor descriptions_, scales_, slopes_;  ///< Undefined if the weights are fixed.
};

/// The LibTorch twin of NewTaskRegressor.
class TorchNewTask : public torch::nn::Module {
 public:
  explicit TorchNewTask(const model::NewTaskRegressor::Parts& parts);
  /// sources [batch, sources], descriptions [batch or 1, numbers] -> estimates [batch, 3]
  Tensor forward(const Tensor& sources, const Tensor& descriptions) const;

 private:
  bool logarithm_;
  double least_, most_;
  std::shared_ptr<TorchSourceScaling> ranks_;
  std::shared_ptr<TorchLikeness> order_, level_;
  Tensor knots_;    ///< [knots, sources]
  Tensor starts_;   ///< [knots - 1], the rank at which each piece starts.
  Tensor offsets_;  ///< [3], from the prediction to each field.
};

}  // namespace archcast::neural
