#pragma once

#include <vector>

#include "gp/label_model.hpp"
#include "gp/transfer_inputs.hpp"
#include "model/batch.hpp"
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// A context that builds on others: a Gaussian process over their predictions and the structure features.
class TransferRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "transfer";

  struct Parts {
    std::vector<RegressorPtr> sources;
    gp::SourceScaling scaling;
    gp::LabelModel model;
    TaskCode task;  ///< What a source that serves any task predicts for. Empty if there is none.
    /// As ProcessRegressor::constants(), but only for the structure features. The sources may know a number's effect.
    space::Numbers constants;
  };

  explicit TransferRegressor(Parts parts) : parts_(std::move(parts)) {}

  /// [rows, sources]. `outside`, unless null, gets whether a source marked each row.
  static gp::Matrix predict_sources(const std::vector<RegressorPtr>& sources, const TaskCode& task, Batch& batch,
                                    std::vector<bool>* outside = nullptr);

  data::Estimates predict(Batch& batch) const override;
  gp::Distributions distributions(Batch& batch) const override { return distributions(batch, nullptr); }
  Json save(const RegressorWriter& writer) const override;
  static RegressorPtr load(const Json& settings, RegressorReader& reader);

  const Parts& parts() const { return parts_; }

 private:
  gp::Distributions distributions(Batch& batch, std::vector<bool>* outside) const;

  Parts parts_;
};

}  // namespace archcast::model
