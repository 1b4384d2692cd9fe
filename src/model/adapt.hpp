#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "data/dataset.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

struct AdaptOptions {
  bool update = false;  ///< A context that the predictor already knows may be replaced.
  std::uint64_t seed = 0;
};

/// What adapting found out about one label in one new context.
struct AddedContext {
  data::LabelSpec label;
  std::string context;
  std::size_t rows = 0;    ///< The distinct rows, outliers included.
  Indices outliers;        ///< The dataset's rows that were left out as gross errors.
  std::string most_alike;  ///< The known context whose predictions correlate best with the labels.
  double correlation = 0;
  /// The labels of up to 64 rows, and what the other rows predict for each.
  std::vector<double> left_out_labels;
  data::Estimates left_out;
};

struct Adaptation {
  Predictor predictor;
  std::vector<AddedContext> added;
};

/// A predictor with a further output for each label and context in the dataset's learned rows. All others stay as they
/// are. The dataset's labels must be among the predictor's.
Adaptation adapt(const Predictor& predictor, const data::Dataset& dataset, const AdaptOptions& options,
                 const Runner& runner);

/// Random architectures, with numbers in the range that the predictor has seen. Any known features are made up, so
/// they serve only to show the range of predictions.
std::vector<space::Architecture> sample_within_range(const Predictor& predictor, std::size_t count, std::uint64_t seed);

/// At most `count` of those, each of which keeps to the choices that one output of the label has seen.
std::vector<space::Architecture> sample_seen(const Predictor& predictor, const data::LabelSpec& label,
                                             std::size_t count, std::uint64_t seed);

/// The predictor must have a model of failure. This is the most chance of failure that is worth a trial: a little above
/// that of the safer part of the space, since some trials fail wherever they are.
double tolerable_failure(const Predictor& predictor, const Runner& runner);

/// For each architecture, whether it lies inside what any output of the label has seen.
std::vector<bool> lie_inside(const Predictor& predictor, const data::LabelSpec& label,
                             const std::vector<space::Architecture>& architectures, const Runner& runner);

/// The candidates whose measurement in a new context would most reduce the uncertainty of an adaptation, the best
/// first.
std::vector<space::Architecture> suggest(const Predictor& predictor, const data::LabelSpec& label,
                                         const std::vector<space::Architecture>& candidates,
                                         const std::vector<space::Architecture>& measured, int count,
                                         std::uint64_t seed, const Runner& runner);

}  // namespace archcast::model
