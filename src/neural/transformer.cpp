#include "neural/transformer.hpp"

#include "neural/kernels/fast_ops.hpp"
#include "neural/nodes.hpp"
#include "neural/precision.hpp"

namespace archcast::neural {

using torch::nn::LayerNorm;
using torch::nn::Linear;

namespace {

/// Each of four degrees is told by whether it exceeds 0, 1, 2 and so on.
constexpr int degree_kinds = 4;
constexpr int degree_steps = 5;

/// qkv [sets, items, 3 * width] -> [sets, items, width]. It uses plain operators, which any version of PyTorch can load
/// from a trace.
Tensor self_attention(const Tensor& qkv, const Tensor& bias, std::int64_t heads) {
  const auto parts = qkv.unflatten(-1, {3 * heads, -1}).transpose(1, 2).chunk(3, 1);
  const Tensor& queries = parts[0];
  const Tensor& keys = parts[1];
  const Tensor& values = parts[2];
  const Tensor scores = queries.matmul(keys.transpose(2, 3)) / std::sqrt(qkv.size(2) / (3.0 * heads));
  return (bias.defined() ? scores + bias : scores).softmax(3).matmul(values).transpose(1, 2).flatten(2);
}

}  // namespace

TransformerImpl::TransformerImpl(const model::TransformerOptions& options) : options_(options) {
  const int width = options.width;
  const auto norm = [&](const std::string& name) {
    return register_module(name, LayerNorm(std::vector<std::int64_t>{width}));
  };
  const auto linear = [&](const std::string& name, int in, int out) { return register_module(name, Linear(in, out)); };
  for (int layer = 0; layer < options.layers; ++layer) {
    const auto name = [&](const char* part) { return fmt::format("{}{}", part, layer); };
    blocks_.push_back({norm(name("before_attention")), norm(name("before_feedforward")),
                       linear(name("qkv"), width, 3 * width), linear(name("mix"), width, width),
                       linear(name("widen"), width, options.feedforward),
                       linear(name("narrow"), options.feedforward, width)});
  }
  norm_ = norm("norm");
  const auto list = [&](const auto&... layers) {
    (ordered_.insert(ordered_.end(), {layers->weight, layers->bias}), ...);
  };
  for (const Block& block : blocks_)
    list(block.before_attention, block.qkv, block.mix, block.before_feedforward, block.widen, block.narrow);
  list(norm_);
}

Tensor TransformerImpl::forward(Tensor x, const Tensor& bias, std::vector<Tensor>* layers) {
  const HalfPrecision half(x.device());
  const bool dropping = options_.dropout > 0 && is_training();
  if (Tensor fused = dropping || layers != nullptr ? Tensor() : fused_transformer(x, bias, options_, ordered_);
      fused.defined())
    return fused;
  const auto drop = [&](const Tensor& y) {
    if (!dropping) return y;
    // Uniform numbers are drawn several times as fast as torch::dropout's Bernoulli ones.
    return y * torch::rand_like(y).ge_(options_.dropout).div_(1 - options_.dropout);
  };
  for (Block& block : blocks_) {
    x = x + drop(linear(self_attention(linear(block.before_attention(x), block.qkv), bias, options_.heads), block.mix));
    x = x + drop(linear(torch::silu(linear(block.before_feedforward(x), block.widen)), block.narrow));
    if (layers != nullptr) layers->push_back(x);
  }
  return norm_(x);
}

GraphEncoderImpl::GraphEncoderImpl(const model::TransformerOptions& options, int nodes, int operations, int conditions,
                                   Placing placing)
    : heads_(options.heads) {
  if (placing == Placing::by_position) {
    positions_ = register_parameter("positions", 0.3 * torch::randn({nodes, options.width}));
  } else {
    degrees_ = register_module("degrees", Linear(degree_kinds * degree_steps, options.width));
  }
  identity_ = register_buffer("identity", torch::eye(nodes));
  embed_ = register_module("embed", Linear(operations, options.width));
  condition_in_ = register_module("condition_in", Linear(conditions, 4 * options.width));
  condition_out_ = register_module("condition_out", Linear(4 * options.width, options.width));
  transformer_ = register_module("transformer", Transformer(options));
}

Tensor GraphEncoderImpl::embed_degrees(const Tensor& adjacency, const Tensor& descendants) const {
  const Tensor degrees = torch::stack({adjacency.sum(1), adjacency.sum(2), descendants.sum(1), descendants.sum(2)}, 2);
  std::vector<Tensor> steps;
  steps.reserve(degree_steps);
  for (int step = 0; step < degree_steps; ++step) steps.push_back((degrees - step).clamp(0, 1));
  return linear(centred(torch::cat(steps, 2)), degrees_);
}

Tensor GraphEncoderImpl::forward(const Tensor& nodes, const Tensor& adjacency, const Tensor& condition,
                                 std::vector<Tensor>* layers) {
  const Tensor descendants = reachability(adjacency);
  const std::array views{descendants.transpose(1, 2), descendants, adjacency + adjacency.transpose(1, 2),
                         torch::ones_like(adjacency)};
  std::vector<Tensor> seen;
  seen.reserve(heads_);
  for (int head = 0; head < heads_; ++head) seen.push_back(views[heads_ == 1 ? 3 : head % views.size()]);
  const Tensor bias = (1 - (torch::stack(seen, 1) + identity_).clamp_max(1)) * masked_out;
  const Tensor shared = linear(torch::silu(linear(condition, condition_in_)), condition_out_).unsqueeze(1);
  const Tensor places = positions_.defined() ? positions_ : embed_degrees(adjacency, descendants);
  return transformer_(linear(centred(nodes), embed_) + places + shared, bias, layers);
}

SetEncoderImpl::SetEncoderImpl(const model::TransformerOptions& options) {
  transformer_ = register_module("transformer", Transformer(options));
  score_ = register_module("score", Linear(options.width, 1));
  out_ = register_module("out", Linear(options.width, options.width));
}

Tensor SetEncoderImpl::forward(const Tensor& items, const Tensor& present) {
  const Tensor bias = present.defined() ? (1 - present) * masked_out : Tensor();
  const Tensor x = transformer_(items, bias.defined() ? bias.unsqueeze(1).unsqueeze(1) : bias);
  const Tensor scores = linear(x, score_).squeeze(2);
  return linear(((bias.defined() ? scores + bias : scores).softmax(1).unsqueeze(2) * x).sum(1), out_);
}

}  // namespace archcast::neural
