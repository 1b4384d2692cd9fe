#pragma once

// Says where a running training will end, from its first steps and its architecture. docs/curves.md states the model.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gp/curve_trend.hpp"
#include "gp/label_model.hpp"
#include "model/structure_features.hpp"

namespace archcast::model {

/// Some trainings, with one label's curve for each. No curve is empty.
struct Trainings {
  std::vector<space::Architecture> architectures;
  std::vector<data::Curve> curves;
};

/// Of one label, on one task or hardware.
struct CurveModel {
  std::string label;
  std::string context;
  gp::CurveTrend trend;
  /// It predicts the trend's error, in the trend's own deviations. There is none with too few curves.
  std::optional<gp::LabelModel> correction;
  double correction_weight = 0;  ///< The share of that prediction which is applied. Its interval keeps its width.

  void fit_correction(const StructureFeatures& structure, const Trainings& trainings, std::uint64_t seed,
                      const Runner& runner);
  /// The label of each at the trend's last step.
  data::Estimates predict(const StructureFeatures& structure, const Trainings& trainings, int threads) const;
};

/// What a run has learned from a table of curves.
struct CurveModels {
  std::string step_column;
  std::vector<CurveModel> models;

  /// Null if there is none.
  const CurveModel* find(const std::string& label, const std::string& context) const;

  /// Adds its tensors, and returns its part of a manifest.
  Json store(io::TensorMap& tensors) const;
  static CurveModels restore(const Json& json, const io::TensorMap& tensors, const StructureFeatures& structure);
};

}  // namespace archcast::model
