#pragma once

#include "nn/score.hpp"
#include "train/loop.hpp"
#include "train/score_training.hpp"

namespace archcast {

/// Trains a new score network by denoising score matching.
class ScoreObjective final : public Objective {
 public:
  ScoreObjective(const ScoreData& data, const ScoreTraining& options, torch::Device device, std::uint64_t seed);

  torch::nn::Module& model() override { return *network_; }
  std::int64_t size() const override { return train_.size(0); }
  Tensor loss(const Tensor& indices) override { return loss_on(train_.index_select(0, indices)); }
  double validation_loss() override;

  const ScoreInfo& info() const { return info_; }
  ScoreNetwork& network() { return network_; }

 private:
  Tensor loss_on(const Tensor& choices);

  ScoreInfo info_;
  StateLayout layout_;
  Tensor adjacency_, train_, valid_;
  ScoreNetwork network_{nullptr};
};

}  // namespace archcast
