#include "neural/runtime/runnable.hpp"

#include <ATen/CPUGeneratorImpl.h>

#include "neural/kernels/fast_ops.hpp"

namespace archcast::neural {
namespace {

/// In place when `x` is the layer's own result.
Tensor activate(const Tensor& x, graph::Activation activation, bool own) {
  Tensor y = x;
  switch (activation) {
    case graph::Activation::none:
      return x;
    case graph::Activation::relu:
      return own ? y.relu_() : x.relu();
    case graph::Activation::relu6:
      return own ? torch::relu6_(y) : torch::relu6(x);
    case graph::Activation::hswish:
      return own ? torch::hardswish_(y) : torch::hardswish(x);
    case graph::Activation::hsigmoid:
      return torch::hardsigmoid(x);
    case graph::Activation::sigmoid:
      return x.sigmoid();
    case graph::Activation::tanh:
      return x.tanh();
    case graph::Activation::leaky_relu:
      return torch::leaky_relu(x);
    case graph::Activation::elu:
      return torch::elu(x);
    case graph::Activation::swish:
      return torch::silu(x);
    case graph::Activation::gelu:
      return torch::gelu(x);
    case graph::Activation::abs:
      return x.abs();
    case graph::Activation::sqrt:
      return x.sqrt();
  }
  return x;
}

/// Pads the input for `same`, which can be uneven, and gives the padding that the operator should still add.
std::pair<Tensor, int> padded(const graph::Layer& layer, const Tensor& x, double value) {
  if (layer.padding != graph::Layer::same) return {x, layer.padding};
  const auto total = [&](int in, int out) {
    return std::max(0, ((out - 1) * layer.stride) + (layer.dilation * (layer.kernel - 1)) + 1 - in);
  };
  const int rows = total(layer.in_h, layer.out_h());
  const int columns = total(layer.in_w, layer.out_w());
  if (rows == columns && rows % 2 == 0) return {x, rows / 2};
  return {torch::constant_pad_nd(x, {columns / 2, columns - (columns / 2), rows / 2, rows - (rows / 2)}, value), 0};
}

Tensor transposed_convolution(const graph::Layer& layer, const LayerWeights& weights, const Tensor& x) {
  const bool same = layer.padding == graph::Layer::same;
  Tensor y = torch::conv_transpose2d(x, weights.weight, weights.bias, layer.stride, same ? 0 : layer.padding, 0,
                                     layer.groups, layer.dilation);
  if (!same) return y;
  const int spare = (layer.dilation * (layer.kernel - 1)) + 1 - layer.stride;
  const int before = std::max(spare, 0) / 2;
  return torch::constant_pad_nd(y, {-before, before - spare, -before, before - spare});
}

/// Across `kernel` channels, with the constants of AlexNet's as PyTorch has them. The bias may be given.
Tensor local_response_norm(const graph::Layer& layer, const LayerWeights& weights, const Tensor& x) {
  const Tensor squares = torch::constant_pad_nd(x.square(), {0, 0, 0, 0, layer.kernel / 2, (layer.kernel - 1) / 2});
  const Tensor scaled = 1e-4 * squares.unfold(1, layer.kernel, 1).mean(-1);
  return x / (weights.bias.defined() ? scaled + weights.bias : scaled + 1).pow(0.75);
}

Tensor run_op(const graph::Layer& layer, const LayerWeights& weights, const std::vector<Tensor>& inputs) {
  const Tensor& x = inputs.front();
  switch (layer.op) {
    case graph::Op::conv2d: {
      const auto [input, padding] = padded(layer, x, 0);
      return torch::conv2d(input, weights.weight, weights.bias, layer.stride, torch::IntArrayRef{padding},
                           layer.dilation, layer.groups);
    }
    case graph::Op::max_pool2d: {
      const auto [input, padding] = padded(layer, x, -INFINITY);
      return torch::max_pool2d(input, layer.kernel, layer.stride, padding);
    }
    case graph::Op::avg_pool2d: {
      // Windows that do not overlap get at most one row of padding, at the end, and that must not count in their mean.
      if (layer.padding == graph::Layer::same && layer.kernel == 2 && layer.stride == 2)
        return torch::avg_pool2d(x, 2, 2, 0, true, false);
      const auto [input, padding] = padded(layer, x, 0);
      return torch::avg_pool2d(input, layer.kernel, layer.stride, padding, false, false);
    }
    case graph::Op::conv_transpose2d:
      return transposed_convolution(layer, weights, x);
    case graph::Op::dense:
      return torch::linear(x.flatten(1), weights.weight, weights.bias);
    case graph::Op::global_pool:
      return x.mean({2, 3}, true);
    case graph::Op::concat:
      // With one input and fewer channels, it keeps the first of them.
      return layer.out_c < layer.in_c ? x.slice(1, 0, layer.out_c) : torch::cat(inputs, 1);
    case graph::Op::add:
      return inputs.size() == 1 ? x + 0 : x + inputs[1];
    case graph::Op::mul:
      return x * inputs.back();
    case graph::Op::batch_norm:
      return torch::addcmul(weights.bias.view({-1, 1, 1}), x, weights.weight.view({-1, 1, 1}));
    case graph::Op::softmax:
      return x.softmax(1);
    case graph::Op::lrn:
      return local_response_norm(layer, weights, x);
    case graph::Op::activation:
      break;
  }
  return x;
}

}  // namespace

LayerWeights fold_batch_norm(const Tensor& weight, const Tensor& bias, const Tensor& mean, const Tensor& variance,
                             double epsilon) {
  const Tensor scale = weight * (variance + epsilon).rsqrt();
  return {scale, bias - (mean * scale)};
}

Tensor run_layer(const graph::Layer& layer, const LayerWeights& weights, const std::vector<Tensor>& inputs) {
  return activate(run_op(layer, weights, inputs), layer.activation, layer.op != graph::Op::activation);
}

Tensor run_graph(const std::vector<graph::PlacedLayer>& layers, const Tensor& images,
                 const std::function<Tensor(int, const std::vector<Tensor>&)>& run) {
  std::vector<int> last_reader(layers.size());
  for (int id = 0; id < layers.size(); ++id) {
    for (const int input : layers[id].inputs) {
      if (input != graph::PlacedLayer::image) last_reader[input] = id;
    }
  }
  std::vector<Tensor> outputs(layers.size());
  std::vector<Tensor> inputs;
  for (int id = 0; id < layers.size(); ++id) {
    for (const int input : layers[id].inputs)
      inputs.push_back(input == graph::PlacedLayer::image ? images : outputs[input]);
    outputs[id] = run(id, inputs);
    inputs.clear();
    for (const int input : layers[id].inputs) {
      if (input != graph::PlacedLayer::image && last_reader[input] == id) outputs[input].reset();
    }
  }
  return outputs.back();
}

RandomWeights::RandomWeights(torch::Device device, std::uint64_t seed)
    : pool_(torch::randn({1 << 22}, at::detail::createCPUGenerator(seed)).to(device)) {}

Tensor RandomWeights::values(torch::IntArrayRef shape, double scale) {
  const std::int64_t count = c10::multiply_integers(shape);
  const Tensor flat =
      (count <= pool_.numel() ? pool_ : pool_.repeat({1 + (count / pool_.numel())})).slice(0, 0, count) * scale;
  if (shape.size() != 4) return flat.view(shape);
  return flat.view({shape[0], shape[2], shape[3], shape[1]}).permute({0, 3, 1, 2});
}

LayerWeights RandomWeights::operator()(const graph::Layer& layer) {
  if (layer.op == graph::Op::batch_norm) return {1 + values({layer.out_c}, 0.1), values({layer.out_c}, 0.1)};
  if (!layer.has_weights()) return {};
  return {values(weight_shape(layer), std::sqrt(layer.out_c / layer.weights())),
          layer.bias || layer.batch_norm ? values({layer.out_c}, 0.1) : Tensor()};
}

RunnableNetwork::RunnableNetwork(const graph::Graph& graph,
                                 const std::function<LayerWeights(const graph::Layer&, int)>& weights_of)
    : layers_(graph.layers) {
  for (int id = 0; id < layers_.size(); ++id) {
    const LayerWeights& weights = weights_.emplace_back(weights_of(layers_[id].layer, id));
    if (weights.weight.defined()) register_buffer(fmt::format("weight{}", id), weights.weight);
    if (weights.bias.defined()) register_buffer(fmt::format("bias{}", id), weights.bias);
  }
}

Tensor RunnableNetwork::forward(const Tensor& images) const {
  return run_graph(layers_, images, [this](int id, const std::vector<Tensor>& inputs) {
    return run_layer(layers_[id].layer, weights_[id], inputs);
  });
}

Tensor RunnableNetwork::forward_quickly(const Tensor& images) const {
  return run_graph(layers_, images, [this](int id, const std::vector<Tensor>& inputs) {
    const graph::Layer& layer = layers_[id].layer;
    if (layer.op != graph::Op::conv2d) return run_layer(layer, weights_[id], inputs);
    return activate(convolve(inputs.front(), weights_[id].weight, weights_[id].bias, layer.stride), layer.activation,
                    true);
  });
}

std::vector<graph::WeightValues> RunnableNetwork::weight_values() const {
  const auto values = [](const Tensor& tensor) {
    return tensor.defined() ? to_vector<float>(tensor) : std::vector<float>();
  };
  std::vector<graph::WeightValues> all;
  for (const auto& [weight, bias] : weights_) all.push_back({values(weight), values(bias)});
  return all;
}

}  // namespace archcast::neural
