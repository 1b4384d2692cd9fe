#include "neural/layers/layer_network.hpp"

#include "core/random.hpp"
#include "data/layer_table.hpp"
#include "neural/kernels/fast_ops.hpp"

namespace archcast::neural {
namespace {

/// A layer's cost is a sum of so many terms: one for its work, one for its memory traffic, and a constant.
constexpr std::int64_t cost_terms = 3;

Tensor log_sizes(const LayerShapes& layers) {
  return torch::stack({layers.work, layers.inputs + layers.outputs + layers.weights, torch::ones_like(layers.work)}, 1)
      .log()
      .to(torch::kFloat32);
}

}  // namespace

Tensor layer_tensor(std::span<const graph::Layer> layers) {
  std::vector<double> values;
  for (const graph::Layer& x : layers) {
    for (const int value : {static_cast<int>(x.op), x.batch, x.in_h, x.in_w, x.in_c, x.out_c, x.kernel, x.stride,
                            x.padding, x.groups, x.dilation, static_cast<int>(x.bias), static_cast<int>(x.activation),
                            static_cast<int>(x.dtype), static_cast<int>(x.layout)}) {
      values.push_back(value);
    }
  }
  return to_tensor(values, {std::ssize(layers), std::ssize(data::layer_columns())});
}

LayerShapes::LayerShapes(const Tensor& layers) {
  std::int64_t column = 0;
  for (Tensor* field : {&op, &batch, &in_h, &in_w, &in_c, &out_c, &kernel, &stride, &padding, &groups, &dilation, &bias,
                        &activation, &dtype, &layout}) {
    *field = layers.select(1, column++);
  }
  const Tensor transposed = is(graph::Op::conv_transpose2d);
  const Tensor convolves = is(graph::Op::conv2d) | transposed;
  const Tensor window = convolves | is(graph::Op::max_pool2d) | is(graph::Op::avg_pool2d);
  const Tensor reach = (dilation * (kernel - 1)) + 1;
  const auto out_side = [&](const Tensor& side) {
    const Tensor down =
        torch::where(padding < 0, (side / stride).ceil(), ((side + (2 * padding) - reach) / stride).floor() + 1);
    const Tensor up = torch::where(padding < 0, side * stride, ((side - 1) * stride) - (2 * padding) + reach);
    return (torch::where(window, torch::where(transposed, up, down), side) *
            ~(is(graph::Op::dense) | is(graph::Op::global_pool)))
        .clamp_min(1);
  };
  out_h = out_side(in_h);
  out_w = out_side(in_w);
  inputs = batch * in_h * in_w * in_c;
  outputs = batch * out_h * out_w * out_c;
  weights = ((is(graph::Op::dense) * in_h * in_w) + (convolves * kernel.square() / groups)) * in_c * out_c;
  macs = weights * batch * torch::where(transposed, in_h * in_w, out_h * out_w);
  depthwise = is(graph::Op::conv2d) & (groups > 1) & (groups == in_c);
  work = torch::where(macs > 0, macs, torch::where(window, outputs * kernel.square(), inputs));
}

Tensor LayerShapes::is(graph::Op kind) const { return op == static_cast<int>(kind); }

Tensor LayerShapes::features() const {
  std::vector<Tensor> columns{depthwise,
                              (groups > 1) & ~depthwise,
                              kernel == 1,
                              kernel == 3,
                              (kernel == 3) & (stride == 1) & (groups == 1),
                              out_h * stride >= in_h,
                              in_c == out_c,
                              bias,
                              layout};
  for (const auto& [field, count] : {std::pair(op, graph::op_names.size()),
                                     {activation, graph::activation_names.size()},
                                     {dtype, graph::dtype_names.size()}}) {
    for (int value = 0; value < count; ++value) columns.push_back(field == value);
  }
  const Tensor pixels = batch * out_h * out_w;
  for (const Tensor& size :
       {batch, in_h, in_w, in_c, out_c, kernel, stride, groups, dilation, out_h, pixels, in_c / groups, out_c / groups,
        out_c / in_c, inputs, outputs, weights + 1, work, work / (inputs + outputs + weights)}) {
    columns.push_back(size.log());
  }
  const auto add_waste = [&](const Tensor& size, std::initializer_list<int> tiles) {
    for (const int tile : tiles)
      columns.insert(columns.end(), {((size / tile).ceil() * tile / size).log(), size.remainder(tile) == 0});
  };
  add_waste(in_c, {4, 8, 16, 32});
  add_waste(out_c, {4, 8, 16, 32, 64});
  add_waste(out_w, {2, 4, 8});
  for (Tensor& column : columns) column = column.to(torch::kFloat32);
  return torch::stack(columns, 1);
}

Tensor LayerShapes::key() const {
  Tensor sum = torch::zeros_like(op).to(torch::kInt64);
  Rng rng(0);
  for (const Tensor& field : {op, batch, in_h, in_w, in_c, out_c, kernel, stride, out_h, out_w, groups, dilation, bias,
                              activation, dtype, layout}) {
    sum = sum + (field.to(torch::kInt64) * static_cast<std::int64_t>(rng.below(1ULL << 44U)));
  }
  return sum;
}

LayerNetworkImpl::LayerNetworkImpl(const model::LayerOptions& options, const std::vector<float>& grows) {
  const std::int64_t inputs = LayerShapes(layer_tensor(std::array{graph::Layer{}})).features().size(1);
  scale_ = register_module("scale", Standardiser(inputs));
  usual_sizes_ = register_buffer("usual_sizes", torch::zeros({cost_terms}));
  grows_ = register_buffer("grows", to_tensor(grows, {-1, 1}));
  offsets_ = register_buffer("offsets", torch::zeros({std::ssize(grows)}));
  for (int member = 0; member < options.members; ++member) {
    auto& layers = members_.emplace_back();
    for (int layer = 0; layer <= options.depth; ++layer) {
      layers.emplace_back(
          register_module(fmt::format("member{}_{}", member, layer),
                          torch::nn::Linear(layer == 0 ? inputs : options.width,
                                            layer == options.depth ? cost_terms * std::ssize(grows) : options.width)));
    }
  }
}

void LayerNetworkImpl::fit_scaling(const LayerShapes& layers) {
  scale_->fit(layers.features(), 0.5);
  usual_sizes_.copy_(log_sizes(layers).mean(0));
}

Tensor LayerNetworkImpl::prepare(const LayerShapes& layers) {
  return torch::cat({log_sizes(layers) - usual_sizes_, scale_(layers.features())}, 1);
}

Tensor LayerNetworkImpl::forward(const Tensor& prepared) {
  const Tensor features = prepared.slice(1, cost_terms).contiguous();
  std::vector<Tensor> terms;
  for (const auto& layers : members_) {
    Tensor x = linear(features, layers.front());
    for (std::size_t layer = 1; layer + 1 < layers.size(); ++layer) x = x + linear(torch::silu(x), layers[layer]);
    terms.push_back(linear(torch::silu(x), layers.back()));
  }
  return (torch::stack(terms).unflatten(2, {-1, cost_terms}) + (grows_ * prepared.slice(1, 0, cost_terms).unsqueeze(1)))
             .logsumexp(3) +
         offsets_;
}

}  // namespace archcast::neural
