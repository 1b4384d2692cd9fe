#pragma once

#include <memory>
#include <optional>
#include <span>

#include "model/examples.hpp"
#include "model/journal.hpp"
#include "model/predictor.hpp"
#include "neural/predictor/network.hpp"

namespace archcast::neural {

/// A trained network as a predictor's encoder.
class NetworkEncoder final : public model::Encoder {
 public:
  /// `tensors` are those of tensors(), among any others.
  NetworkEncoder(const model::StructureFeatures& structure, model::EncoderSettings settings,
                 const io::TensorMap& tensors, torch::Device device);
  /// A copy of the predictor's encoder on that device.
  NetworkEncoder(const model::Predictor& predictor, torch::Device device);

  const model::EncoderSettings& settings() const override { return settings_; }
  io::TensorMap tensors() const override;

  model::TaskCode encode_task(const data::Members& members, const Runner& runner) const override;
  model::TaskCode encode_task(const data::ClassFeatures& features, const Runner& runner) const override;
  gp::FeatureMatrix features(std::span<const space::Architecture> architectures,
                             std::span<const model::TaskCode* const> tasks, const Runner& runner) const override;
  gp::FeatureBlocks blocks_of(std::size_t output, model::TaskEffect effect) const override {
    return network_->blocks_of(output, effect);
  }

  NetworkImpl& network() const { return *network_; }
  /// [classes, code], for the classes that it was trained with. Undefined if tasks have no images.
  const Tensor& class_codes() const { return class_codes_; }

 private:
  model::StructureFeatures structure_;
  model::EncoderSettings settings_;
  torch::Device device_;
  std::shared_ptr<NetworkImpl> network_;
  Tensor class_codes_;
};

std::shared_ptr<const model::Encoder> train_network_encoder(const model::Examples& examples,
                                                            const std::optional<data::ClassFeatures>& class_features,
                                                            const model::StructureFeatures& structure,
                                                            const model::PredictorTraining& options,
                                                            const model::TrainingRun& run);

}  // namespace archcast::neural
