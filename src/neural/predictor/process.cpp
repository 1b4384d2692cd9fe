#include "neural/predictor/process.hpp"

#include <cmath>
#include <string>

#include "neural/stored_tensors.hpp"

namespace archcast::neural {
Tensor matern_between(const Tensor& a, const Tensor& b) {
  const Tensor squares = torch::addmm(a.square().sum(1, true) + b.square().sum(1), a, b.t(), 3, -6);
  const Tensor distance = squares.clamp_min(1e-12).sqrt();
  return (1 + distance) * (-distance).exp();
}

TorchForest::TorchForest(const gp::Forest& forest)
    : depth_(forest.depth()), roots_(register_buffer("roots", torch::arange(forest.trees).unsqueeze(0))) {
  io::TensorMap tensors;
  forest.save("", tensors);
  const auto keep = [&](const std::string& name, torch::Dtype type) {
    return register_buffer(name, from_stored(tensors.at('_' + name)).to(type));
  };
  columns_ = keep("columns", torch::kInt64);
  thresholds_ = keep("thresholds", torch::kFloat32);
  children_ = keep("children", torch::kInt64);
  values_ = keep("values", torch::kFloat64);
}

Tensor TorchForest::forward(const Tensor& features) const {
  // [batch, trees], each row's place in each tree.
  Tensor node = torch::zeros_like(features.slice(1, 0, 1), torch::kInt64) + roots_;
  for (int level = 0; level < depth_; ++level) {
    const Tensor above = features.gather(1, columns_.take(node)).to(torch::kFloat32) > thresholds_.take(node);
    node = children_.take(node) + above.to(torch::kInt64);
  }
  return values_.take(node);
}

TorchProcess::TorchProcess(const gp::LabelModel& model)
    : warp_(model.warp),
      collapse_(model.collapse),
      kernel_variance_(model.process.basis().variance),
      noise_(model.process.noise()),
      tree_share_(model.tree_share),
      boosted_(model.boosted) {
  if (!model.trees.empty()) trees_ = register_module("trees", std::make_shared<TorchForest>(model.trees));
  if (!model.collapse_trees.empty()) {
    collapse_trees_ = register_module("collapse_trees", std::make_shared<TorchForest>(model.collapse_trees));
    poor_shares_ = register_buffer(
        "poor_shares", to_tensor(collapse_.upward ? std::vector{0.5, 0.95, 0.05} : std::vector{0.5, 0.05, 0.95}));
  }
  const io::TensorMap tensors = model.save();
  const auto keep = [&](const std::string& name) { return register_buffer(name, from_stored(tensors.at(name))); };
  quantiles_ = keep("spread");
  knots_ = keep("knots");
  values_ = keep("values");
  columns_ = keep("columns");
  centre_ = keep("centre");
  linear_scale_ = keep("linear_scale");
  mean_ = keep("mean");
  for (std::string name; tensors.contains(name = fmt::format("factor{}", factor_.size()));)
    factor_.push_back(keep(name));
  if (model.process.basis().points() == 0) return;
  kernel_scale_ = keep("kernel_scale");
  inducing_ = keep("inducing");
  whiten_ = keep("whiten");
}

Tensor TorchProcess::to_label_units(const Tensor& learned) const {
  const Tensor piece = (learned.unsqueeze(2) >= knots_.slice(0, 1, -1)).sum(2);
  const Tensor along = (learned - knots_.take(piece)) / (knots_.take(piece + 1) - knots_.take(piece));
  const Tensor x = values_.take(piece) + (along * (values_.take(piece + 1) - values_.take(piece)));
  return (warp_.logarithm ? x.clamp(-80, 80).exp() : x).clamp(warp_.least, warp_.most);
}

std::array<Tensor, 3> TorchProcess::predict_process(const Tensor& features) const {
  const Tensor selected = features.index_select(1, columns_).to(torch::kFloat64) - centre_;
  Tensor functions = selected * linear_scale_;
  Tensor residual_variance = torch::zeros_like(selected.select(1, 0));
  if (inducing_.defined()) {
    const Tensor whitened =
        matern_between(selected.slice(1, 0, kernel_scale_.size(0)) * kernel_scale_, inducing_).matmul(whiten_);
    functions = torch::cat({functions, whitened * std::sqrt(kernel_variance_)}, 1);
    residual_variance = kernel_variance_ * (1 - whitened.square().sum(1)).clamp_min(0);
  }
  functions = torch::constant_pad_nd(functions, {0, 1}, 1);

  const Tensor narrow = functions.to(torch::kFloat32);
  Tensor variance = residual_variance + noise_;
  for (const Tensor& block : factor_)
    variance = variance + narrow.slice(1, 0, block.size(0)).matmul(block).square().sum(1);
  return {functions.mv(mean_), variance, residual_variance};
}

Tensor TorchProcess::forward(const Tensor& features) const {
  auto [mean, variance, residual_variance] = predict_process(features);
  if (trees_) {
    const Tensor votes = trees_->forward(features);
    const Tensor of_trees = votes.mean(1);
    const Tensor tree_variance =
        boosted_ ? variance : (votes - of_trees.unsqueeze(1)).square().mean(1) + residual_variance + noise_;
    const Tensor weight = tree_share_ * variance / ((tree_share_ * variance) + ((1 - tree_share_) * tree_variance));
    mean = mean + (weight * (of_trees - mean));
    variance = ((1 - tree_share_) * variance) + (tree_share_ * tree_variance);
  }
  Tensor ordinary = to_label_units(mean.unsqueeze(1) + (variance.sqrt().unsqueeze(1) * quantiles_));
  if (!collapse_trees_) return ordinary;
  return torch::where(poor_shares_ < collapse_trees_->forward(features).mean(1, true),
                      collapse_.upward ? ordinary.clamp_min(collapse_.edge) : ordinary.clamp_max(collapse_.edge),
                      ordinary);
}

TorchSourceScaling::TorchSourceScaling(const gp::SourceScaling& scaling)
    : scale_(scaling.scale), ceiling_(scaling.ceiling) {
  if (scale_ == gp::TransferScale::rank)
    knots_ = register_buffer("knots", from_stored(gp::store_matrix(scaling.knots)));
}

Tensor TorchSourceScaling::forward(const Tensor& sources) const {
  Tensor scaled = sources;
  if (scale_ == gp::TransferScale::log) scaled = sources.clamp_min(1e-9).log();
  if (scale_ == gp::TransferScale::error) scaled = -(ceiling_ - sources).clamp_min(1e-9).log();
  if (scale_ == gp::TransferScale::rank) {
    // [batch, pieces, sources], how much of each piece a prediction has passed. The outer pieces go on without end.
    const Tensor passed = (sources.unsqueeze(1) - knots_.slice(0, 0, -1)) / knots_.diff(1, 0);
    scaled = passed.clamp(0, 1).sum(1) + passed.select(1, 0).clamp_max(0) + (passed.select(1, -1) - 1).clamp_min(0);
  }
  return scaled;
}

TorchTransfer::TorchTransfer(const model::TransferRegressor& regressor, const model::StructureFeatures& structure)
    : scaling_(register_module("scaling", std::make_shared<TorchSourceScaling>(regressor.parts().scaling))),
      structure_(register_module("structure", Structure(structure, true))),
      process_(register_module("head", std::make_shared<TorchProcess>(regressor.parts().model))) {}

Tensor TorchTransfer::forward(const Tensor& sources, const Tensor& nodes, const Tensor& numbers) {
  return process_->forward(torch::cat({scaling_->forward(sources), structure_(nodes, numbers).to(torch::kFloat64)}, 1));
}

}  // namespace archcast::neural
