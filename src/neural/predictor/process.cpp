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

TorchProcess::TorchProcess(const gp::LabelModel& model)
    : warp_(model.warp), kernel_variance_(model.process.basis().variance), noise_(model.process.noise()) {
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
  return to_label_units(functions.mv(mean_).unsqueeze(1) + (variance.sqrt().unsqueeze(1) * quantiles_));
}

TorchTransfer::TorchTransfer(const model::TransferRegressor& regressor, const model::StructureFeatures& structure)
    : scale_(regressor.scale()),
      structure_(register_module("structure", Structure(structure, true))),
      process_(register_module("head", std::make_shared<TorchProcess>(regressor.model()))) {}

Tensor TorchTransfer::forward(const Tensor& sources, const Tensor& nodes, const Tensor& numbers) {
  Tensor scaled = sources;
  if (scale_ == gp::TransferScale::log) scaled = sources.clamp_min(1e-9).log();
  if (scale_ == gp::TransferScale::error) scaled = -(gp::accuracy_ceiling - sources).log();
  return process_->forward(torch::cat({scaled, structure_(nodes, numbers).to(torch::kFloat64)}, 1));
}

}  // namespace archcast::neural
