#pragma once

#include <memory>

#include "data/label_spec.hpp"
#include "model/batch.hpp"
#include "model/layer_model.hpp"
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// One output of the layer model: a sum over a network's layers.
class LayerRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "layers";
  /// What the names of the layer model's tensors start with.
  static constexpr const char* prefix = "layers.";

  /// `index` is the output's position in the layer model.
  LayerRegressor(std::shared_ptr<const LayerModel> model, int index, LayerOutput about, const space::Space& space)
      : model_(std::move(model)),
        index_(index),
        about_(std::move(about)),
        takes_architectures_(about_.label == data::latency_label && space.has_layers()) {}

  bool takes(Input input) const override { return input == Input::layers || takes_architectures_; }
  data::Estimates predict(Batch& batch) const override;
  Json save(const RegressorWriter& writer) const override;
  static RegressorPtr load(const Json& settings, RegressorReader& reader);

  const LayerModel& model() const { return *model_; }
  int index() const { return index_; }

 private:
  std::shared_ptr<const LayerModel> model_;
  int index_;
  LayerOutput about_;
  bool takes_architectures_;  ///< Only time adds up over layers.
};

}  // namespace archcast::model
