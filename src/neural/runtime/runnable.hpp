#pragma once

#include <functional>
#include <vector>

#include "core/files.hpp"
#include "graph/builder.hpp"
#include "graph/weights.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// In PyTorch's layouts. A batch norm that follows a layer is folded into them.
struct LayerWeights {
  Tensor weight;
  Tensor bias;
};

/// A batch norm as a scale and a shift for each channel.
LayerWeights fold_batch_norm(const Tensor& weight, const Tensor& bias, const Tensor& mean, const Tensor& variance,
                             double epsilon = 1e-5);

/// Runs one layer and its activation on [batch, channels, height, width] inputs.
Tensor run_layer(const graph::Layer& layer, const LayerWeights& weights, const std::vector<Tensor>& inputs);

/// Has `run` compute each layer from its id and inputs, and frees outputs once they have been used.
Tensor run_graph(const std::vector<graph::PlacedLayer>& layers, const Tensor& images,
                 const std::function<Tensor(int, const std::vector<Tensor>&)>& run);

/// Weights that keep activations near unit size, since tiny numbers slow some processors down. They are cut from one
/// random pool, which is far quicker than drawing them.
class RandomWeights {
 public:
  RandomWeights(torch::Device device, std::uint64_t seed);
  LayerWeights operator()(const graph::Layer& layer);
  /// Standard normal values, channels last if there are four dimensions.
  Tensor values(torch::IntArrayRef shape, double scale = 1);

 private:
  Tensor pool_;
};

/// A graph that can be run, for inference.
class RunnableNetwork : public torch::nn::Module {
 public:
  /// `weights_of` is given each layer and its id.
  RunnableNetwork(const graph::Graph& graph, const std::function<LayerWeights(const graph::Layer&, int)>& weights_of);

  Tensor forward(const Tensor& images) const;
  /// The same through archcast's own kernels, for graphs whose convolutions are padded by kernel / 2. It is never
  /// timed.
  Tensor forward_quickly(const Tensor& images) const;
  /// Each layer's weights as plain numbers.
  std::vector<graph::WeightValues> weight_values() const;

 private:
  std::vector<graph::PlacedLayer> layers_;

  std::vector<LayerWeights> weights_;
};

}  // namespace archcast::neural
