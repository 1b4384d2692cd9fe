#pragma once

#include <optional>

#include "nn/network.hpp"
#include "nn/warp.hpp"
#include "train/examples.hpp"
#include "train/loop.hpp"
#include "train/task_batches.hpp"

namespace archcast {

/// Trains a new network's plain outputs on warped labels, skipping those that an example lacks.
class PredictorObjective final : public Objective {
 public:
  /// `warps` has one for each head. `features` is needed if a head takes a task.
  PredictorObjective(const Examples& examples, const std::optional<ClassFeatures>& features,
                     const std::vector<Warp>& warps, const PredictorOptions& model, const ObjectiveOptions& options,
                     torch::Device device, std::uint64_t seed);

  torch::nn::Module& model() override { return *network_; }
  std::int64_t size() const override { return train_.nodes.size(0); }
  Tensor loss(const Tensor& indices) override;
  double validation_loss() override;

  /// What the network makes of the clean examples, with every image of their tasks.
  struct Described {
    Tensor train, valid;  ///< [examples, columns]
    Tensor class_codes;
  };
  Described describe();

  Network& network() { return network_; }

 private:
  struct Resident {
    Tensor nodes, resolution, tasks;
    Tensor targets, measured;  ///< [examples, heads]
  };

  Resident upload(const Examples::Set& set, const std::vector<Warp>& warps) const;
  Tensor loss_on(const Resident& data, const Tensor& indices, bool noisy);
  Tensor describe(const Resident& data, const Tensor& task_codes);

  ObjectiveOptions options_;
  torch::Device device_;
  SpacePtr space_;
  Tensor adjacency_;
  Tensor choices_;
  Resident train_;
  Resident valid_;
  Network network_{nullptr};
  std::optional<TaskBatches> tasks_;
};

}  // namespace archcast
