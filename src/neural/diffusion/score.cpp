#include "neural/diffusion/score.hpp"

#include "neural/compute.hpp"
#include "neural/kernels/fast_ops.hpp"
#include "neural/nodes.hpp"
#include "neural/stored_tensors.hpp"
#include "neural/torchscript/script.hpp"

namespace archcast::neural {
namespace {

using torch::nn::Linear;

/// The floor keeps sure choices from making denormal numbers, which are slow.
Tensor chances(const Tensor& log_probabilities) { return log_probabilities.clamp_min(-30).exp(); }

}  // namespace

StateLayout::StateLayout(const model::ScoreInfo& info)
    : nodes_(info.space->variables()), operations_(info.space->operations()), combinations_(info.combinations) {}

Tensor StateLayout::choices(std::span<const space::Architecture> architectures) const {
  space::Choices all;
  all.reserve(architectures.size() * (nodes_ + 1));
  for (const space::Architecture& architecture : architectures) {
    all.insert(all.end(), architecture.choices.begin(), architecture.choices.end());
    all.push_back(static_cast<std::int16_t>(data::nearest_combination(combinations_, architecture.numbers)));
  }
  return to_tensor(all, {std::ssize(architectures), nodes_ + 1});
}

Tensor StateLayout::state(const Tensor& choices) const {
  const auto one_hot = [](const Tensor& x, std::int64_t count) {
    return (x.unsqueeze(2) == torch::arange(count, x.options())).flatten(1);
  };
  return centred(torch::cat({one_hot(choices.slice(1, 0, nodes_), operations_),
                             one_hot(choices.slice(1, nodes_), std::ssize(combinations_))},
                            1)
                     .to(torch::kFloat32));
}

std::pair<Tensor, Tensor> StateLayout::parts(const Tensor& state) const {
  return {state.slice(1, 0, nodes_ * operations_).unflatten(1, {nodes_, operations_}),
          state.slice(1, nodes_ * operations_)};
}

Tensor score_matching_loss(const Tensor& expected, const Tensor& clean, const Tensor& noise) {
  return ((expected - clean).square().sum(1) / noise.square()).mean();
}

ScoreNetworkImpl::ScoreNetworkImpl(const model::ScoreInfo& info)
    : layout_(info), joined_(info.options.joined && info.options.encoder.layers > 0) {
  const model::ScoreOptions& options = info.options;
  const space::SpacePtr& space = info.space;
  const int waves = (options.encoder.width + 1) / 2;
  const auto resolutions = static_cast<int>(info.combinations.size());
  frequencies_ = register_buffer("frequencies", torch::logspace(-1, 0.6, waves));
  encoder_ = register_module(
      "encoder", GraphEncoder(options.encoder, space->variables(), space->operations(), (2 * waves) + resolutions));
  const auto log_shares = [&](const char* name, const data::Distributions& shares) {
    Tensors rows;
    for (const auto& row : shares) rows.push_back(to_tensor(row));
    return register_buffer(name, (torch::stack(rows) + (0.01 / info.rows)).log().to(torch::kFloat32));
  };
  shares_ = {log_shares("operation_shares", info.frequencies.operations),
             log_shares("resolution_shares", info.frequencies.numbers)};
  emptiness_ = register_module("emptiness", Linear(2 * space->variables(), space->variables()));
  emptiness_->weight.detach().zero_();
  if (!space->shape().rules.needs.empty()) rules_ = register_module("rules", RuleLayer(*space));
  int width = options.encoder.width * (joined_ ? options.encoder.layers : 1);
  resolution_ = register_module("resolution", Linear(width, resolutions));
  for (int layer = 0; layer <= options.head_layers; ++layer) {
    const int next = layer == options.head_layers ? 1 + space->operations() : options.head_width;
    head_.emplace_back(register_module(fmt::format("head{}", layer), Linear(std::exchange(width, next), next)));
  }
}

ScoreNetworkImpl::Posterior ScoreNetworkImpl::forward(const Tensor& noisy, const Tensor& adjacency,
                                                      const Tensor& noise) {
  const auto [nodes, resolution] = independent(noisy, noise);
  const Tensor phases = noise.log().unsqueeze(1) * frequencies_;
  const Tensor condition = torch::cat({phases.sin(), phases.cos(), chances(resolution)}, 1);
  const Tensor operations = chances(nodes).slice(2, 1);
  std::vector<Tensor> layers;
  Tensor x = encoder_(operations, adjacency, condition, joined_ ? &layers : nullptr);
  if (joined_) {
    layers.back() = x;
    x = torch::cat(layers, 2);
  }
  const Tensor resolution_prior = linear(x.mean(1), resolution_);
  for (const Linear& layer : head_) x = linear(&layer == &head_.front() ? x : torch::silu(x), layer);
  // A rule such as "this node is empty only if the next is" adds one node's log chance to another's. The transformer
  // sees chances, which level off near 0, so it could not hold to such a rule against strong evidence.
  const Tensor use = torch::cat({nodes.select(2, 0), operations.sum(2).log()}, 1).clamp_min(-20) / 4;
  x = x + torch::constant_pad_nd(linear(use, emptiness_).unsqueeze(2), {0, x.size(2) - 1});
  const Tensor beliefs = short_log_softmax(nodes + x);
  return {rules_ ? rules_->forward(beliefs) : beliefs, (resolution + resolution_prior).log_softmax(1)};
}

ScoreNetworkImpl::Posterior ScoreNetworkImpl::independent(const Tensor& noisy, const Tensor& noise) const {
  // Against an empty node, a choice has the log likelihood ratio 2 x / noise².
  const auto [nodes, resolution] = layout_.parts(noisy * (2 / noise.square()).unsqueeze(1));
  return {short_log_softmax(torch::constant_pad_nd(nodes, {1, 0}) + shares_.first),
          (resolution + shares_.second).log_softmax(1)};
}

Tensor ScoreNetworkImpl::expected_state(const Posterior& posterior) {
  return centred(chances(torch::cat({posterior.first.slice(2, 1).flatten(1), posterior.second}, 1)));
}

Tensor score_adjacency(const model::ScoreInfo& info) {
  const space::Space::Shape& shape = info.space->shape();
  const int variables = info.space->variables();
  std::vector<float> matrix(variables * variables);
  for (const auto& [from, to] : shape.variable_arcs ? *shape.variable_arcs : shape.shared_arcs.value())
    matrix[(from * variables) + to] = 1;
  return to_tensor(matrix, {1, variables, variables});
}

ScoreNetwork load_score_network(const model::ScoreModel& model) {
  const RandomScope random(torch::kCPU);  // Building a network draws its first weights.
  ScoreNetwork network(model.info);
  restore_module(*network, model.tensors);
  return network;
}

}  // namespace archcast::neural
