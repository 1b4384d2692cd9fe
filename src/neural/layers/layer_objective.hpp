#pragma once

#include <vector>

#include "model/layer_examples.hpp"
#include "neural/layers/layer_network.hpp"
#include "neural/training/loop.hpp"

namespace archcast::neural {

/// Trains a new layer network so that the sum over each measurement's layers has the least relative error.
class LayerObjective final : public Objective {
 public:
  LayerObjective(const model::LayerExamples& data, const model::LayerOptions& options, torch::Device device,
                 std::uint64_t seed);

  torch::nn::Module& model() override { return whole_; }
  std::int64_t size() const override { return train_.front().targets.size(0); }
  /// The indices are of the first level that has examples. The others are sampled beside it.
  Tensor loss(const Tensor& indices) override;
  double validation_loss() override;

  LayerNetwork network{nullptr};

 private:
  /// The examples of one level.
  struct Set {
    data::Level level;
    Tensor members;            ///< [examples, most layers], rows of `prepared_`
    Tensor padding;            ///< The same shape: 0, or very low where there is no layer
    Tensor targets, measured;  ///< [examples, outputs]
  };

  std::vector<Set> upload(const model::LayerExamples& data, bool valid, std::map<graph::Layer, std::int64_t>& distinct,
                          torch::Device device) const;
  /// The log errors [members, examples, outputs].
  Tensor errors(const Set& set, const Tensor& indices);
  /// For each output, the sum of `function` of the members' mean error over all of a set, and the number of terms.
  std::pair<Tensor, Tensor> total(const Set& set, Tensor (*function)(const Tensor&));

  torch::nn::Module whole_;
  Tensor network_shift_;  ///< [outputs]: stands in for the graph-level term while the layers are learned.
  Tensor has_parts_;      ///< [outputs]: 1 if layers or blocks were measured, without which that shift has no meaning.
  Tensor prepared_;
  std::vector<Set> train_;
  std::vector<Set> valid_;
};

}  // namespace archcast::neural
