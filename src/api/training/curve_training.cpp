#include "api/training/curve_training.hpp"

#include <map>

namespace archcast::api {
namespace {

/// The trainings to learn from, for one label on one task or hardware.
struct LearnedCurves {
  Indices rows;
  model::Trainings trainings;
  gp::CurveTrend trend;
};

std::map<std::string, LearnedCurves> curves_by_context(const data::Dataset& dataset, const data::CurveTable& curves,
                                                       const data::LabelSpec& label) {
  std::map<std::string, LearnedCurves> all;
  for (const std::size_t row : dataset.split.learned()) {
    data::Curve curve = curves.curve(row, label);
    if (curve.empty()) continue;
    LearnedCurves& own = all[dataset.subjects[row].context.name(label.per)];
    own.rows.push_back(row);
    own.trainings.architectures.push_back(dataset.subjects[row].architecture);
    own.trainings.curves.push_back(std::move(curve));
  }
  for (auto& [context, own] : all)
    own.trend = gp::CurveTrend::fit(label, own.trainings.curves, curves.last_step(own.rows.front()));
  return all;
}

}  // namespace

void impute_ends(data::Dataset& dataset, const data::CurveTable& curves, std::uint64_t seed) {
  const std::vector<data::TrialState> states = data::trial_states(curves.ends(dataset.labels));
  Rng rng(seed);
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    for (const auto& [context, own] : curves_by_context(dataset, curves, dataset.labels[label])) {
      for (std::size_t at = 0; at < own.rows.size(); ++at) {
        const std::size_t row = own.rows[at];
        if (states[row] == data::TrialState::complete || states[row] == data::TrialState::failed) continue;
        const auto [mean, deviation] = own.trend.forecast(own.trainings.curves[at]);
        dataset.values[label][row] = own.trend.seen_label(mean + (deviation * rng.normal()));
      }
    }
  }
}

std::vector<model::CurveModel> fit_curve_models(const data::Dataset& dataset, const data::CurveTable& curves,
                                                const model::StructureFeatures& structure, std::uint64_t seed,
                                                const Runner& runner) {
  std::vector<model::CurveModel> models;
  for (const data::LabelSpec& label : dataset.labels) {
    for (const auto& [context, own] : curves_by_context(dataset, curves, label)) {
      models.push_back({label.name, context, own.trend});
      models.back().fit_correction(structure, own.trainings, seed, runner);
    }
  }
  return models;
}

}  // namespace archcast::api
