#pragma once

#include <memory>
#include <vector>

#include "data/table.hpp"
#include "nn/predictor.hpp"
#include "stats/metrics.hpp"

namespace archcast {

class AdaptedHead;
struct PredictorParts;

struct AdaptedFit {
  std::shared_ptr<AdaptedHead> head;
  HeadInfo info;
  Indices outliers;
  Predictions left_out;  ///< Of the other rows, each from the rest. Of 64 of them if there are more.
  std::string most_alike;
  double likeness = 0;  ///< The correlation of its predictions with the rows.
};

/// Learns a label in a new context, in closed form, as a Gaussian process whose features are the predictions for the
/// contexts that the run was trained on, and the structure features. It is small, and computed on the CPU.
class Adaptation {
 public:
  Adaptation(Predictor& predictor, const LabelSpec& label, std::uint64_t seed);

  /// Throws a UserError for fewer than three rows or constant labels.
  AdaptedFit fit(const std::vector<Architecture>& architectures, const std::vector<double>& values);

  /// The candidates that, one after another, most reduce the prior's variance over all of them.
  Indices choose(const std::vector<Architecture>& candidates, const std::vector<Architecture>& measured, int count);

  /// From the space, at the resolutions that the run has seen.
  std::vector<Architecture> sample(int count) const;

 private:
  struct Model;

  Predictor& predictor_;
  LabelSpec label_;
  std::uint64_t seed_;
  std::vector<int> sources_;
};

/// An export to which heads are added.
class AdaptedPredictor {
 public:
  explicit AdaptedPredictor(const Path& file);
  ~AdaptedPredictor();

  /// A head that the context already has is retired.
  void add(const AdaptedFit& fit, const std::string& context);
  void save(const Path& file) const;

 private:
  std::unique_ptr<PredictorParts> parts_;
};

}  // namespace archcast
