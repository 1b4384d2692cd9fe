#pragma once

#include <functional>
#include <span>

#include "core/files.hpp"
#include "model/score_model.hpp"
#include "neural/diffusion/rules.hpp"
#include "neural/nodes.hpp"
#include "neural/transformer.hpp"

namespace archcast::neural {

/// How an architecture lies in one vector of -1 and 1, which is what gets noised: its flattened node matrix, and then
/// its numbers as one of the model's combinations. Here each categorical variable counts as a node, so a cell has one
/// for each edge that it could have.
class StateLayout {
 public:
  explicit StateLayout(const model::ScoreInfo& info);

  std::int64_t width() const { return (nodes_ * operations_) + std::ssize(combinations_); }
  const std::vector<space::Numbers>& combinations() const { return combinations_; }

  /// Small integers [batch, nodes + 1]: each node's operation, and the position of its combination.
  Tensor choices(std::span<const space::Architecture> architectures) const;
  /// choices() -> [batch, width]
  Tensor state(const Tensor& choices) const;
  /// [batch, width] -> [batch, nodes, operations] and [batch, combinations]
  std::pair<Tensor, Tensor> parts(const Tensor& state) const;

 private:
  std::int64_t nodes_, operations_;
  std::vector<space::Numbers> combinations_;
};

/// The expected clean state, given data + noise z [batch, width] and that noise's deviation. It carries the
/// same information as the score, which is (expected - noisy) / noise².
using Denoiser = std::function<Tensor(const Tensor& noisy, double noise)>;

/// The denoising score matching loss, with the usual weight of noise², as a mean over the batch of sums over the state.
Tensor score_matching_loss(const Tensor& expected, const Tensor& clean, const Tensor& noise);

/// A time-conditioned graph transformer. By Bayes' rule, a node's posterior is the likelihood of its own noisy row,
/// which is known, times a prior given the other nodes, which is all that has to be learned. Beyond the space's
/// Rules, if it has any, only its training rows tell it which architectures are valid.
class ScoreNetworkImpl : public torch::nn::Module {
 public:
  explicit ScoreNetworkImpl(const model::ScoreInfo& info);

  /// Log probabilities: [batch, nodes, 1 + operations] with an empty node first, and [batch, combinations].
  using Posterior = std::pair<Tensor, Tensor>;
  Posterior forward(const Tensor& noisy, const Tensor& adjacency, const Tensor& noise);
  /// That of the best model whose nodes are independent. Training starts near it.
  Posterior independent(const Tensor& noisy, const Tensor& noise) const;
  static Tensor expected_state(const Posterior& posterior);

 private:
  StateLayout layout_;
  bool joined_;
  Tensor frequencies_;  ///< Those of the time embedding's waves.
  Posterior shares_;    ///< The logs of the choices' shares in the training rows.
  GraphEncoder encoder_{nullptr};
  RuleLayer rules_{nullptr};
  std::vector<torch::nn::Linear> head_;
  torch::nn::Linear resolution_{nullptr}, emptiness_{nullptr};
};
TORCH_MODULE(ScoreNetwork);

/// [1, variables, variables]: the arcs along which the score model attends.
Tensor score_adjacency(const model::ScoreInfo& info);

/// On the CPU, and frozen.
ScoreNetwork load_score_network(const model::ScoreModel& model);

}  // namespace archcast::neural
