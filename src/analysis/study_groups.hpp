#pragma once

#include "analysis/regressors.hpp"
#include "analysis/study_plan.hpp"
#include "model/fit.hpp"

namespace archcast::analysis {

/// The distinct layers or architectures of one hardware or task, workload and label.
struct StudyGroup {
  std::string context, workload;
  data::LabelSpec label;
  Strings feature_names;
  /// These are in a seeded order. A training set is the first so many, and the last are held out.
  std::vector<std::vector<double>> features;
  std::vector<double> values;  ///< Means of repeats.
  std::vector<graph::Layer> layers;
  std::vector<space::Architecture> architectures;
  std::size_t training_rows = 0;
  std::vector<std::size_t> sizes;
  bool logarithmic = false;  ///< Classical regressors learn the label's logarithm.

  std::string title() const;
  Values held_out() const { return Values(values).subspan(training_rows); }
  /// Scaled by the training rows.
  Regression regression(std::size_t size, std::uint64_t seed) const;
  /// From what a regressor predicts to the label's unit.
  double restore(double predicted) const;
};

struct StudyData {
  std::vector<StudyGroup> groups;
  Strings skipped;  ///< Each with its reason.
};

/// Makes a group of each context and label of the dataset's architectures, and of each hardware, workload and label of
/// its layers. With `layer_labels`, only those are taken of the layers.
StudyData gather_study(const data::Dataset& dataset, const Strings& layer_labels, const StudyPlan& plan);

/// What archcast's own model predicts for a group's held-out rows, after it has learned from the first `size`.
std::vector<double> predict_by_archcast(const StudyGroup& group, std::size_t size, const space::SpacePtr& space,
                                        model::FitOptions options, const model::Networks& networks,
                                        const Runner& runner);

}  // namespace archcast::analysis
