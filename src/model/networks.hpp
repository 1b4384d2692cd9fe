#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "model/encoder.hpp"
#include "model/examples.hpp"
#include "model/journal.hpp"
#include "model/layer_examples.hpp"
#include "model/network_options.hpp"
#include "model/structure_features.hpp"

namespace archcast::model {

/// Trains and loads the networks that a predictor may hold. `neural` implements it with LibTorch.
class NetworkLibrary {
 public:
  virtual ~NetworkLibrary() = default;

  /// `class_features` is needed if tasks have images.
  virtual std::shared_ptr<const Encoder> train_encoder(const Examples& examples,
                                                       const std::optional<data::ClassFeatures>& class_features,
                                                       const StructureFeatures& structure,
                                                       const PredictorTraining& options,
                                                       const TrainingRun& run) const = 0;
  virtual std::shared_ptr<const Encoder> load_encoder(const StructureFeatures& structure,
                                                      const EncoderSettings& settings, const io::TensorMap& tensors,
                                                      const Runner& runner) const = 0;

  virtual std::shared_ptr<const LayerModel> train_layer_model(const space::SpacePtr& space,
                                                              const LayerExamples& examples,
                                                              const LayerTraining& options,
                                                              const TrainingRun& run) const = 0;
  virtual std::shared_ptr<const LayerModel> load_layer_model(const space::SpacePtr& space, const io::TensorMap& tensors,
                                                             const Runner& runner) const = 0;
};

/// Gives the library once a network is needed, so that a model without one never loads LibTorch. Where there is none,
/// it throws a UserError that names the `purpose`, such as "a layer model".
using Networks = std::function<const NetworkLibrary&(std::string_view purpose)>;

}  // namespace archcast::model
