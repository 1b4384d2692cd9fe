#pragma once

#include "neural/diffusion/score.hpp"
#include "neural/training/loop.hpp"

namespace archcast::neural {

/// Trains a new score network by denoising score matching.
class ScoreObjective final : public Objective {
 public:
  ScoreObjective(const model::ScoreData& data, const model::ScoreTraining& options, torch::Device device,
                 std::uint64_t seed);

  torch::nn::Module& model() override { return *network_; }
  std::int64_t size() const override { return train_.size(0); }
  Tensor loss(const Tensor& indices) override { return loss_on(train_.index_select(0, indices)); }
  double validation_loss() override;

  const model::ScoreInfo& info() const { return info_; }
  ScoreNetwork& network() { return network_; }

 private:
  Tensor loss_on(const Tensor& choices);

  model::ScoreInfo info_;
  StateLayout layout_;
  Tensor adjacency_, train_, valid_;
  ScoreNetwork network_{nullptr};
};

model::ScoreModel train_score_network(const model::ScoreData& data, const model::ScoreTraining& options,
                                      const model::TrainingRun& run);

}  // namespace archcast::neural
