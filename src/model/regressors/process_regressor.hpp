#pragma once

#include "gp/label_model.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// ProcessRegressor::constants() as a model file has them, and back.
Json store_constants(const space::Numbers& constants);
space::Numbers load_constants(const Json& list, const space::Space& space);

/// The model of a label, over the predictor's features.
class ProcessRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "process";

  ProcessRegressor(gp::LabelModel model, double encoder_prior_variance, space::Numbers constants = {})
      : model_(std::move(model)), encoder_prior_variance_(encoder_prior_variance), constants_(std::move(constants)) {}

  data::Estimates predict(Batch& batch) const override { return gp::estimates_of(distributions(batch)); }
  gp::Distributions distributions(Batch& batch) const override;
  gp::Matrix scaled_posterior_covariance(Batch& batch) const override;
  Json save(const RegressorWriter& writer) const override;
  static RegressorPtr load(const Json& settings, RegressorReader& reader);

  const gp::LabelModel& model() const { return model_; }
  /// For each numeric variable, the one value that it had in training, or `unstated`. Every row is predicted at that
  /// value. Otherwise the variable would act through features such as MACs, in a way that nothing has measured.
  const space::Numbers& constants() const { return constants_; }

 private:
  gp::Distributions predict_as_given(Batch& batch) const;

  gp::LabelModel model_;
  double encoder_prior_variance_;
  space::Numbers constants_;
};

}  // namespace archcast::model
