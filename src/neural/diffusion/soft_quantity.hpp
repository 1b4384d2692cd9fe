#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "neural/layers/layer_model.hpp"
#include "neural/predictor/network.hpp"
#include "neural/predictor/network_encoder.hpp"
#include "search/problem.hpp"

namespace archcast::neural {

/// A quantity of a search as a differentiable function of soft nodes and numbers. It rises with the quantity, but may
/// be on another scale.
class SoftQuantity {
 public:
  /// The predictor's features must all follow from its node matrix and its numbers.
  SoftQuantity(const search::Quantity& quantity, torch::Device device);
  static bool exists_for(const search::Quantity& quantity);

  /// [batch]. A network that was trained on noised nodes is told their `noise`, and gives its own prediction.
  Tensor operator()(const Tensor& nodes, const Tensor& numbers, double noise) const;

 private:
  struct Inputs {
    Tensor nodes, numbers, features;
  };
  using Function = std::function<Tensor(const Inputs&)>;

  Function twin_of(const model::Regressor& regressor, const model::TaskCode& task);
  /// Its result is [batch, sources].
  Function twin_of_sources(const std::vector<model::RegressorPtr>& sources);
  NetworkInput network_input(const Tensor& nodes, const Tensor& numbers, double noise) const;
  Tensor value_at(const Tensor& nodes, const Tensor& numbers) const;

  const model::Predictor& predictor_;
  torch::Device device_;
  Tensor adjacency_, task_;
  std::shared_ptr<StructureImpl> structure_;
  std::optional<NetworkEncoder> encoder_;
  std::optional<std::int64_t> noise_aware_output_;
  std::shared_ptr<TorchLayerModel> layer_model_;
  Function function_;
  bool logarithmic_ = false;
};

}  // namespace archcast::neural
