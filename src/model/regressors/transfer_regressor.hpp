#pragma once

#include <vector>

#include "gp/label_model.hpp"
#include "gp/transfer.hpp"
#include "model/batch.hpp"
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// A context that was added later: a Gaussian process over other regressors' predictions and the structure features.
class TransferRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "transfer";

  TransferRegressor(std::vector<RegressorPtr> sources, gp::TransferScale scale, gp::LabelModel model)
      : sources_(std::move(sources)), scale_(scale), model_(std::move(model)) {}

  /// What a transfer from these sources knows of the batch. `outside`, unless null, gets whether a source marked each
  /// row.
  static gp::TransferInputs inputs(const std::vector<RegressorPtr>& sources, Batch& batch,
                                   std::vector<bool>* outside = nullptr);

  data::Estimates predict(Batch& batch) const override;
  Json save(const RegressorWriter& writer) const override;
  static RegressorPtr load(const Json& settings, RegressorReader& reader);

  const std::vector<RegressorPtr>& sources() const { return sources_; }
  gp::TransferScale scale() const { return scale_; }
  const gp::LabelModel& model() const { return model_; }

 private:
  std::vector<RegressorPtr> sources_;
  gp::TransferScale scale_;
  gp::LabelModel model_;
};

}  // namespace archcast::model
