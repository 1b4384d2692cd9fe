#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "neural/layers/layer_costs.hpp"
#include "neural/predictor/process.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// The graph-level term: how a network's latency relates to the sum of its layers', for fusion and overheads.
class NetworkTotal : public torch::nn::Module {
 public:
  /// `ratio` predicts latency over sum from features(). `layer_error` is LayerCosts::unseen_error().
  NetworkTotal(const gp::LabelModel& ratio, double layer_error);

  /// terms [networks, term::size] -> [networks, columns]. A latency that is linear in the sum, the number of layers and
  /// their output is, once divided by the sum, linear in the first block of these.
  static Tensor features(const Tensor& terms);
  static gp::FeatureBlocks blocks();
  /// What the names of an output's ratio tensors start with.
  static std::string prefix(std::int64_t output) { return fmt::format("total{}.ratio_", output); }

  /// terms [networks, term::size] -> estimates [networks, 5]
  Tensor forward(const Tensor& terms) const;

 private:
  std::shared_ptr<TorchProcess> ratio_;
  double layer_error_;
};

/// The terms [networks, term::size] of soft or one-hot nodes, each at its resolution [networks].
Tensor architecture_terms(LayerCosts& costs, const Tensor& nodes, const Tensor& resolutions, int output);
/// The same for architectures, which are costed layer by layer where there is no cost table.
Tensor architecture_terms(LayerCosts& costs, const space::Space& space,
                          std::span<const space::Architecture> architectures, int output);

class TorchLayerModel final : public model::LayerModel {
 public:
  TorchLayerModel(space::SpacePtr space, io::TensorMap tensors, torch::Device device);

  io::TensorMap tensors() const override { return tensors_; }
  data::Estimates predict_layers(std::span<const graph::Layer> layers, int output, const Runner& runner) const override;
  data::Estimate predict_network(std::span<const graph::Layer> layers, int output, const Runner& runner) const override;
  data::Estimates predict_architectures(std::span<const space::Architecture> architectures, int output,
                                        const Runner& runner) const override;

  /// Estimates [networks, 5], which are differentiable in the nodes. All the networks must have one resolution.
  Tensor forward(const Tensor& nodes, const Tensor& numbers, int output) const;

  LayerCosts& costs() const { return *costs_; }
  /// By output. Only those of latency have one.
  const std::map<int, std::shared_ptr<NetworkTotal>>& totals() const { return totals_; }

 private:
  space::SpacePtr space_;
  io::TensorMap tensors_;
  std::shared_ptr<LayerCosts> costs_;
  std::map<int, std::shared_ptr<NetworkTotal>> totals_;
};

}  // namespace archcast::neural
