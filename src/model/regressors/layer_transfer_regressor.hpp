#pragma once

#include <vector>

#include "gp/calibration.hpp"
#include "gp/rate_model.hpp"
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// Latency on hardware that the layer model was not trained on. A layer takes its time on the first source, times a
/// factor that depends on its kind, its size, and how the other sources differ from the first on it.
class LayerTransferRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "layer_transfer";

  struct Sources {
    std::vector<RegressorPtr> regressors;  ///< Outputs of the layer model.
    std::vector<double> centres;           ///< The usual log time of a layer on each.
  };
  /// Rows as the rate model sees them, and what the first source predicts for each.
  struct Rows {
    std::vector<std::vector<gp::RateTerm>> terms;
    data::Estimates of_first;
  };

  /// `measured_levels` has a flag for each data::Level.
  LayerTransferRegressor(Sources sources, gp::RateModel rates, gp::ErrorDistribution quantiles,
                         std::vector<bool> measured_levels)
      : sources_(std::move(sources)),
        rates_(std::move(rates)),
        quantiles_(quantiles),
        measured_levels_(std::move(measured_levels)) {}

  static std::vector<double> prior_deviations();
  /// `layers` is a batch of layer lists.
  static Rows describe(const Sources& sources, Batch& layers);

  bool takes(Input input) const override { return sources_.regressors.front()->takes(input); }
  data::Estimates predict(Batch& batch) const override;
  Json save(const RegressorWriter& writer) const override;
  static RegressorPtr load(const Json& settings, RegressorReader& reader);

  data::Estimate to_estimate(gp::LogTime predicted, const data::Estimate& of_first, data::Level level) const;

 private:
  data::Estimates predict_lists(Batch& layers) const;

  Sources sources_;
  gp::RateModel rates_;
  gp::ErrorDistribution quantiles_;
  std::vector<bool> measured_levels_;
};

}  // namespace archcast::model
