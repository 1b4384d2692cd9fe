#include "neural/predictor/process.hpp"

#include <cmath>
#include <string>

#include "neural/stored_tensors.hpp"

namespace archcast::neural {
namespace {

/// The Matérn 3/2 kernel between the rows of a and b, which are already divided by their length scales.
Tensor matern_between(const Tensor& a, const Tensor& b) {
  const Tensor squares = torch::addmm(a.square().sum(1, true) + b.square().sum(1), a, b.t(), 3, -6);
  const Tensor distance = squares.clamp_min(1e-12).sqrt();
  return (1 + distance) * (-distance).exp();
}

}  // namespace

TorchTrees::TorchTrees(const gp::BoostedTrees& trees)
    : columns_(register_buffer("columns", to_tensor(trees.columns))),
      thresholds_(register_buffer("thresholds", to_tensor(trees.thresholds))),
      leaves_(register_buffer("leaves", to_tensor(trees.leaves).to(torch::kFloat64))),
      trees_(register_buffer("numbers", torch::arange(trees.size()).unsqueeze(0))) {}

Tensor TorchTrees::forward(const Tensor& features) const {
  using Trees = gp::BoostedTrees;
  // [batch, trees], each row's place in each tree.
  Tensor node = torch::zeros_like(features.slice(1, 0, 1), torch::kInt64) * trees_;
  for (int level = 0; level < Trees::depth; ++level) {
    const Tensor split = (trees_ * Trees::splits_per_tree) + node;
    const Tensor above = features.gather(1, columns_.take(split)).to(torch::kFloat32) > thresholds_.take(split);
    node = (2 * node) + 1 + above.to(torch::kInt64);
  }
  return leaves_.take((trees_ * Trees::leaves_per_tree) + node - Trees::splits_per_tree).sum(1);
}

TorchProcess::TorchProcess(const gp::LabelModel& model)
    : warp_(model.warp),
      kernel_variance_(model.process.basis().variance),
      noise_(model.process.noise()),
      tree_share_(model.tree_share) {
  if (tree_share_ > 0) trees_ = register_module("trees", std::make_shared<TorchTrees>(model.trees));
  const io::TensorMap tensors = model.save();
  const auto keep = [&](const std::string& name) { return register_buffer(name, from_stored(tensors.at(name))); };
  quantiles_ = keep("spread");
  knots_ = keep("knots");
  bends_ = keep("bends");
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
  const Tensor x = warp_.offset + (warp_.slope * learned) + ((learned.unsqueeze(2) - knots_).relu() * bends_).sum(2);
  return (warp_.logarithm ? x.clamp(-80, 80).exp() : x).clamp(warp_.least, warp_.most);
}

Tensor TorchProcess::forward(const Tensor& features) const {
  const Tensor selected = features.index_select(1, columns_).to(torch::kFloat64) - centre_;
  Tensor functions = selected * linear_scale_;
  Tensor variance = torch::full_like(selected.select(1, 0), noise_);
  if (inducing_.defined()) {
    const Tensor whitened =
        matern_between(selected.slice(1, 0, kernel_scale_.size(0)) * kernel_scale_, inducing_).matmul(whiten_);
    functions = torch::cat({functions, whitened * std::sqrt(kernel_variance_)}, 1);
    variance = variance + (kernel_variance_ * (1 - whitened.square().sum(1)).clamp_min(0));
  }
  functions = torch::constant_pad_nd(functions, {0, 1}, 1);

  const Tensor narrow = functions.to(torch::kFloat32);
  for (const Tensor& block : factor_)
    variance = variance + narrow.slice(1, 0, block.size(0)).matmul(block).square().sum(1);
  Tensor mean = functions.mv(mean_);
  if (trees_) mean = torch::lerp(mean, trees_->forward(features), tree_share_);
  return to_label_units(mean.unsqueeze(1) + (variance.sqrt().unsqueeze(1) * quantiles_));
}

TorchTransfer::TorchTransfer(const model::TransferRegressor& regressor, const model::StructureFeatures& structure)
    : scale_(regressor.parts().scaling.scale),
      structure_(register_module("structure", Structure(structure, true))),
      process_(register_module("head", std::make_shared<TorchProcess>(regressor.parts().model))) {
  if (scale_ == gp::TransferScale::rank)
    knots_ = register_buffer("knots", from_stored(gp::store_matrix(regressor.parts().scaling.knots)));
}

Tensor TorchTransfer::forward(const Tensor& sources, const Tensor& nodes, const Tensor& numbers) {
  Tensor scaled = sources;
  if (scale_ == gp::TransferScale::log) scaled = sources.clamp_min(1e-9).log();
  if (scale_ == gp::TransferScale::error) scaled = -(gp::accuracy_ceiling - sources).log();
  if (scale_ == gp::TransferScale::rank) {
    // [batch, pieces, sources], how much of each piece a prediction has passed. The outer pieces go on without end.
    const Tensor passed = (sources.unsqueeze(1) - knots_.slice(0, 0, -1)) / knots_.diff(1, 0);
    scaled = passed.clamp(0, 1).sum(1) + passed.select(1, 0).clamp_max(0) + (passed.select(1, -1) - 1).clamp_min(0);
  }
  return process_->forward(torch::cat({scaled, structure_(nodes, numbers).to(torch::kFloat64)}, 1));
}

}  // namespace archcast::neural
