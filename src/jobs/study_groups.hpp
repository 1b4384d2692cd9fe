#pragma once

#include "jobs/config.hpp"
#include "stats/regressors.hpp"

namespace archcast {

/// The distinct layers or architectures of one hardware or task, workload and label.
struct StudyGroup {
  std::string context, workload;
  LabelSpec label;
  Strings feature_names;
  /// These are in a seeded order. A training set is the first so many, and the last are held out.
  std::vector<std::vector<double>> features;
  std::vector<double> values;  ///< Means of repeats.
  std::vector<Layer> layers;
  std::vector<Architecture> architectures;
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

StudyData gather_study(const StudyConfig& config);

}  // namespace archcast
