#include "neural/predictor/new_task.hpp"

#include "neural/stored_tensors.hpp"

namespace archcast::neural {
namespace {

Tensor tensor_of_matrix(const gp::Matrix& matrix) { return from_stored(gp::store_matrix(matrix)); }

}  // namespace

TorchLikeness::TorchLikeness(const gp::TaskLikeness& likeness)
    : base_(register_buffer("base", tensor_of_matrix(likeness.base.transpose()))) {
  if (likeness.scales.size() == 0) return;
  descriptions_ = register_buffer("descriptions", tensor_of_matrix(likeness.descriptions));
  scales_ = register_buffer("scales", tensor_of_matrix(likeness.scales.transpose()));
  slopes_ = register_buffer("slopes", tensor_of_matrix(likeness.slopes));
}

Tensor TorchLikeness::forward(const Tensor& descriptions) const {
  if (!scales_.defined()) return base_;
  const Tensor least = descriptions_.amin(0);
  const Tensor within = descriptions.to(torch::kFloat64).clamp(least, descriptions_.amax(0));
  return base_ + matern_between((within - least) * scales_, (descriptions_ - least) * scales_).matmul(slopes_.t());
}

TorchNewTask::TorchNewTask(const model::NewTaskRegressor::Parts& parts)
    : logarithm_(parts.logarithm),
      least_(parts.least),
      most_(parts.most),
      ranks_(register_module("ranks", std::make_shared<TorchSourceScaling>(parts.ranks))),
      order_(register_module("order", std::make_shared<TorchLikeness>(parts.order))),
      level_(register_module("level", std::make_shared<TorchLikeness>(parts.level))),
      knots_(register_buffer("knots", tensor_of_matrix(parts.ranks.knots))),
      starts_(register_buffer("starts", torch::arange(parts.ranks.knots.rows() - 1, torch::kFloat64))),
      offsets_(register_buffer("offsets", to_tensor(std::vector{0.0, -parts.reach, parts.reach}))) {}

Tensor TorchNewTask::forward(const Tensor& sources, const Tensor& descriptions) const {
  const Tensor scaled = logarithm_ ? sources.clamp_min(1e-9).log() : sources;
  const Tensor passed = (ranks_->forward(scaled) * order_->forward(descriptions)).sum(1, true) - starts_;
  const Tensor shares = level_->forward(descriptions).clamp_min(0);
  const Tensor knots = (shares / shares.sum(1, true)).matmul(knots_.t());
  const Tensor rises = knots.diff(1, 1);
  // The outer pieces go on without end.
  const Tensor value = knots.select(1, 0) + (passed.clamp(0, 1) * rises).sum(1) +
                       (passed.select(1, 0).clamp_max(0) * rises.select(1, 0)) +
                       ((passed.select(1, -1) - 1).clamp_min(0) * rises.select(1, -1));
  const Tensor fields = value.unsqueeze(1) + offsets_;
  return (logarithm_ ? fields.exp() : fields).clamp(least_, most_);
}

}  // namespace archcast::neural
