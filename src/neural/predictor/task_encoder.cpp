#include "neural/predictor/task_encoder.hpp"

#include "neural/kernels/fast_ops.hpp"

namespace archcast::neural {
namespace {

Tensor present_samples(const Tensor& features) { return features.abs().amax(2).sign(); }

}  // namespace

Tensor TaskEncoderImpl::unit(const Tensor& x) { return x * x.square().sum(-1, true).clamp_min(1e-12).rsqrt(); }

TaskEncoderImpl::TaskEncoderImpl(const model::TransformerOptions& options, std::int64_t feature_width) {
  within = register_module("within", SetEncoder(options));
  across = register_module("across", SetEncoder(options));
  centre_ = register_buffer("centre", torch::zeros({feature_width}));
  whiten_ = register_buffer("whiten", torch::eye(feature_width));
  project_ = register_module("project", torch::nn::Linear(feature_width, options.width));
}

void TaskEncoderImpl::fit_scaling(const Tensor& means) {
  centre_.copy_(unit(means).mean(0));
  const Tensor directions = unit(unit(means) - centre_).to(torch::kFloat64);
  const auto [variances, axes] = torch::linalg_eigh(directions.t().matmul(directions));
  // Adding the median keeps directions in which the classes barely vary from being blown up.
  const Tensor floor = variances.slice(0, -std::min(means.size(0), feature_width())).median().clamp_min(1e-3);
  whiten_.copy_((axes * (variances.clamp_min(0) + floor).rsqrt()).matmul(axes.t()));
}

Tensor TaskEncoderImpl::class_means(const Tensor& features) {
  return unit(features).sum(1) / present_samples(features).sum(1, true).clamp_min(1);
}

Tensor TaskEncoderImpl::project(const Tensor& unit_features, const Tensor& rows) {
  // Centring and scaling go into the weights, which are far smaller than the features.
  const Tensor weight = project_->weight * std::sqrt(feature_width());
  const Tensor bias = project_->bias - weight.mv(centre_);
  return rows.defined() ? linear_of_rows(unit_features, rows, weight, bias) : linear(unit_features, weight, bias);
}

Tensor TaskEncoderImpl::summarise(const Tensor& means) const {
  const Tensor directions = unit(unit(means) - centre_);
  const Tensor cosines = directions.matmul(directions.t());
  const Tensor self = torch::diag_embed(cosines.diagonal());
  const Tensor others = cosines - self;
  const Tensor nearest = (cosines - (3 * self)).amax(1).clamp(-1, 1);
  const Tensor spread = (1 - means.square().sum(1)).clamp_min(0);  // the variance of a class's unit features
  const Tensor count = torch::ones_like(spread).sum();
  const Tensor pairs = (count * (count - 1)).clamp_min(1);
  const Tensor separability = ((1.01 - nearest) / (spread + 0.1)).log().mean();
  const Tensor numbers =
      torch::stack({count.log(), count.reciprocal(), others.sum() / pairs, (others.square().sum() / pairs).sqrt(),
                    nearest.mean(), spread.mean(), separability});
  return torch::cat({numbers, unit(directions.matmul(whiten_)).mean(0)}).unsqueeze(0);
}

Tensor TaskEncoderImpl::encode_classes(const Tensor& features) {
  return torch::cat({within(project(unit(features)), present_samples(features)), class_means(features)}, 1);
}

Tensor TaskEncoderImpl::encode_task(const Tensor& codes) {
  return torch::cat({across(codes.slice(1, 0, width()).unsqueeze(0)), summarise(codes.slice(1, width()))}, 1);
}

}  // namespace archcast::neural
