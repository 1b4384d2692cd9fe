#pragma once

#include <span>
#include <vector>

#include "graph/layer.hpp"
#include "neural/predictor/network.hpp"

namespace archcast::neural {

/// [layers, 15] in float64, in the order of layer_columns(). Names are their places in op_names and the like, and
/// `same` padding is -1.
Tensor layer_tensor(std::span<const graph::Layer> layers);

/// What follows from layer_tensor(), each [layers]. It agrees with Layer's methods.
struct LayerShapes {
  Tensor op, batch, in_h, in_w, in_c, out_c, kernel, stride, padding, groups, dilation, bias, activation, dtype, layout;
  Tensor out_h, out_w, inputs, outputs, weights, macs;
  Tensor depthwise;
  Tensor work;  ///< MACs, or for a layer that has none, the elements that it reads.

  explicit LayerShapes(const Tensor& layers);

  Tensor is(graph::Op kind) const;
  /// [layers, columns] in float32: kinds, log sizes and costs, and how well sizes fill vector units and tiles.
  Tensor features() const;
  /// Equal for layers that a runtime cannot tell apart.
  Tensor key() const;
};

/// Predicts the logarithm of each output (a label on one hardware) for single layers. Its members are small networks
/// that train side by side and are averaged. Each gives the log of three terms that add up, one in proportion to the
/// layer's work, one to its memory traffic and one constant, so that it scales sensibly past the sizes that it saw.
class LayerNetworkImpl : public torch::nn::Module {
 public:
  /// `grows` says for each output whether it rises with a layer's size, as time does and power does not.
  LayerNetworkImpl(const model::LayerOptions& options, const std::vector<float>& grows);

  void fit_scaling(const LayerShapes& layers);
  /// Adds to each output's logarithm.
  void shift(const Tensor& offsets) { offsets_ += offsets; }

  /// What forward() needs of each layer: [layers, columns].
  Tensor prepare(const LayerShapes& layers);
  /// [members, layers, outputs]
  Tensor forward(const Tensor& prepared);

 private:
  Standardiser scale_{nullptr};
  Tensor usual_sizes_, grows_, offsets_;
  std::vector<std::vector<torch::nn::Linear>> members_;
};
TORCH_MODULE(LayerNetwork);

}  // namespace archcast::neural
