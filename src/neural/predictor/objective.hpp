#pragma once

#include <optional>

#include "gp/warp.hpp"
#include "model/examples.hpp"
#include "neural/nodes.hpp"
#include "neural/predictor/network.hpp"
#include "neural/predictor/task_batches.hpp"
#include "neural/training/loop.hpp"

namespace archcast::neural {

/// Trains a new network's plain outputs on warped labels, skipping those that an example lacks.
class PredictorObjective final : public Objective {
 public:
  /// `class_features` is needed if tasks have images.
  PredictorObjective(const model::Examples& examples, const std::optional<data::ClassFeatures>& class_features,
                     const model::StructureFeatures& structure, const model::PredictorTraining& options,
                     torch::Device device, std::uint64_t seed);

  torch::nn::Module& model() override { return *network_; }
  std::int64_t size() const override { return train_.nodes.size(0); }
  Tensor loss(const Tensor& indices) override;
  double validation_loss() override;

  const model::EncoderSettings& settings() const { return settings_; }
  const NetworkImpl& network() const { return *network_; }
  /// The code of each class from all its images. Undefined if tasks have none.
  Tensor class_codes();

 private:
  /// Examples on the device. Their matrices are bytes, so that millions fit.
  struct Resident {
    Tensor nodes, adjacency, numbers, tasks;
    Tensor targets, measured;  ///< [examples, outputs]

    GraphBatch graphs(const Tensor& indices) const;
  };

  Resident upload(const model::Examples& examples, const model::Examples::Set& set,
                  const model::StructureFeatures& structure) const;
  Tensor loss_on(const Resident& data, const Tensor& indices);

  model::ObjectiveOptions options_;
  model::EncoderSettings settings_;
  torch::Device device_;
  Tensor choices_;
  Resident train_;
  Resident valid_;
  Network network_{nullptr};
  std::optional<TaskBatches> tasks_;  ///< Their images, if they have any.
  Tensor descriptions_;               ///< [tasks, task features]. Undefined if there are none.
};

}  // namespace archcast::neural
