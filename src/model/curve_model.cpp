#include "model/curve_model.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "gp/fitting.hpp"

namespace archcast::model {
namespace {

constexpr Eigen::Index forecast_features = 5;

/// The trend's forecasts, and the features from which their errors are predicted.
struct TrendForecasts {
  std::vector<gp::CurveTrend::End> ends;
  gp::FeatureMatrix features;

  /// Each training is forecast at its own one of the `steps`.
  TrendForecasts(const gp::CurveTrend& trend, const StructureFeatures& structure, const Trainings& trainings,
                 const std::vector<double>& steps, int threads)
      : features(steps.size(), structure.width() + forecast_features) {
    features.leftCols(structure.width()) = structure.compute(trainings.architectures, threads);
    for (std::size_t row = 0; row < steps.size(); ++row) {
      const data::Curve& curve = trainings.curves[row];
      const auto [mean, deviation] = ends.emplace_back(trend.forecast(curve, steps[row]));
      const double time = std::log1p(curve.steps.back());
      const double level = trend.warp.to_learned_scale(curve.values.back());
      features.row(row).tail(forecast_features) = Eigen::RowVectorXd{
          {time, std::log1p(steps[row]), level, mean - level,
           std::log(0.01 + deviation)}}.cast<float>();
    }
  }
};

std::string curve_prefix(std::size_t index, const char* part) { return fmt::format("curves{}.{}.", index, part); }

}  // namespace

void CurveModel::fit_correction(const StructureFeatures& structure, const Trainings& trainings, std::uint64_t seed,
                                const Runner& runner) {
  // Each curve is cut once, so that no fold validates on a training that it has learned from.
  Rng rng(seed);
  Trainings cut;
  std::vector<double> last_steps;
  std::vector<double> errors;
  for (std::size_t at = 0; at < trainings.curves.size(); ++at) {
    const data::Curve& whole = trainings.curves[at];
    if (whole.steps.size() < 2) continue;
    const double share = rng.uniform();
    const double step = std::lerp(whole.steps.front(), whole.steps.back(), share * share);
    cut.architectures.push_back(trainings.architectures[at]);
    cut.curves.push_back(whole.until(step));
    last_steps.push_back(whole.steps.back());
    const auto [mean, deviation] = trend.forecast(cut.curves.back(), whole.steps.back());
    errors.push_back((trend.warp.to_learned_scale(whole.values.back()) - mean) / deviation);
  }
  constexpr std::size_t fewest_curves = 10;
  if (errors.size() < fewest_curves) return;
  gp::FeatureBlocks blocks = structure.blocks();
  gp::add_block(blocks, "curve", forecast_features);

  blocks.back().linear = false;
  const gp::Samples samples{TrendForecasts(trend, structure, cut, last_steps, runner.threads).features,
                            gp::as_vector(errors)};
  constexpr double chance_evidence = 4;  // Two standard errors.
  gp::LabelFit fit =
      gp::fit_label(blocks, {"surprise"}, samples, {.try_trees = true, .keep_failed = true, .seed = seed}, runner);
  // The James-Stein factor for how well it predicts the folds' errors.
  const double agreement = pearson(gp::as_values(fit.validated), gp::as_values(samples.targets(fit.validated_rows)));
  const double evidence = agreement > 0 ? agreement * agreement * fit.validated_rows.size() : 0;
  correction_weight = 1 - (chance_evidence / std::max(evidence, chance_evidence));
  correction = std::move(fit.model);
}

data::Estimates CurveModel::predict(const StructureFeatures& structure, const Trainings& trainings, int threads) const {
  const std::size_t count = trainings.curves.size();
  const TrendForecasts forecasts(trend, structure, trainings, std::vector(count, trend.last_step), threads);
  constexpr double normal_end = 1.645;  // Of a 90% interval.
  data::Estimates estimates = correction ? correction->predict(forecasts.features, threads)
                                         : data::Estimates(count, {0, -normal_end, normal_end});
  for (std::size_t row = 0; row < count; ++row) {
    const auto [mean, deviation] = forecasts.ends[row];
    const double shift = (correction_weight - 1) * estimates[row].value;
    for (double* error : {&estimates[row].value, &estimates[row].low, &estimates[row].high})
      *error = deviation > 0 ? trend.warp.to_label_units(mean + (deviation * (*error + shift)))
                             : trainings.curves[row].values.back();
  }
  return estimates;
}

const CurveModel* CurveModels::find(const std::string& label, const std::string& context) const {
  const auto found =
      std::ranges::find_if(models, [&](const CurveModel& one) { return one.label == label && one.context == context; });
  return found == models.end() ? nullptr : &*found;
}

Json CurveModels::store(io::TensorMap& tensors) const {
  Json list = Json::array();
  for (const CurveModel& model : models) {
    io::add_tensors(tensors, curve_prefix(list.size(), "trend"), model.trend.save());
    if (model.correction) io::add_tensors(tensors, curve_prefix(list.size(), "correction"), model.correction->save());
    list.push_back(
        {{"label", model.label}, {"context", model.context}, {"correction_weight", model.correction_weight}});
  }
  return {{"step", step_column}, {"models", list}};
}

CurveModels CurveModels::restore(const Json& json, const io::TensorMap& tensors, const StructureFeatures& structure) {
  CurveModels all{json.at("step")};
  for (const Json& entry : json.at("models")) {
    const io::TensorMap trend = io::tensors_below(tensors, curve_prefix(all.models.size(), "trend"));
    const io::TensorMap correction = io::tensors_below(tensors, curve_prefix(all.models.size(), "correction"));
    all.models.push_back({entry.at("label"), entry.at("context"), gp::CurveTrend::load(trend)});
    if (correction.empty()) continue;
    all.models.back().correction_weight = entry.at("correction_weight");
    if (all.models.back().correction.emplace(gp::LabelModel::load(correction)).columns_needed() >
        structure.width() + forecast_features)
      fail("its model of curves does not fit its space");
  }
  return all;
}

}  // namespace archcast::model
