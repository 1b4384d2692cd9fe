#pragma once

#include "data/dataset.hpp"
#include "gp/calibration.hpp"
#include "gp/rate_model.hpp"
#include "model/output.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// The peak resident memory of a runtime, as a sum of amounts that a graph has, each times a factor that is learned:
/// its weights by kind, its largest tensors, its activations and its operators.
class MemoryRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "memory";

  MemoryRegressor(gp::RateModel factors, double reach) : factors_(std::move(factors)), reach_(reach) {}

  bool reads_graphs() const override { return true; }
  data::Estimates predict(Batch& batch) const override;
  std::string explain_outside(Batch& batch) const override;
  Json save(const RegressorWriter& writer) const override;
  static RegressorPtr load(const Json& settings, RegressorReader& reader);

 private:
  gp::RateModel factors_;
  double reach_;  ///< Half of the 90% interval, in predicted deviations.
};

/// An output for each hardware on which the dataset's learned rows have three such labels or more.
std::vector<Output> fit_memory_models(const data::Dataset& dataset, const Runner& runner);

}  // namespace archcast::model
