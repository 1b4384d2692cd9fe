#pragma once

#include <algorithm>
#include <memory>

#include "data/label_spec.hpp"
#include "gp/label_model.hpp"
#include "model/batch.hpp"
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// A Gaussian process over the predictor's features.
class ProcessRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "process";

  /// `trust` is the prior variance that the network's features were given.
  ProcessRegressor(gp::LabelModel model, double trust) : model_(std::move(model)), trust_(trust) {}

  data::Estimates predict(Batch& batch) const override {
    const auto& columns = model_.process.basis().columns;
    return model_.predict(batch.features(columns.empty() ? 0 : 1 + std::ranges::max(columns)), batch.runner().threads);
  }

  Json save(const RegressorWriter& writer) const override {
    io::add_tensors(writer.tensors, writer.prefix, model_.save());
    return {{"kind", kind},
            {"transform", data::transform_names[static_cast<int>(model_.warp.transform())]},
            {"trust", trust_}};
  }

  static RegressorPtr load(const Json& settings, RegressorReader& reader) {
    return std::make_shared<ProcessRegressor>(gp::LabelModel::load(io::tensors_below(reader.tensors, reader.prefix)),
                                              settings.at("trust"));
  }

  const gp::LabelModel& model() const { return model_; }

 private:
  gp::LabelModel model_;
  double trust_;
};

}  // namespace archcast::model
