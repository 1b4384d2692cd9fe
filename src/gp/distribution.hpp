#pragma once

#include <vector>

#include "core/random.hpp"
#include "data/estimate.hpp"
#include "gp/calibration.hpp"
#include "gp/warp.hpp"

namespace archcast::gp {

/// Where a label's collapsed regime starts. Collapsed labels are those from `edge` on.
struct CollapseEdge {
  double edge = 0;
  bool upward = false;  ///< They lie above it, as diverged losses do. Otherwise they lie below it.

  bool holds(double label) const { return upward ? label >= edge : label <= edge; }
};

/// What a row outside the data adds to its uncertainty.
struct Drift {
  double reach = 0;       ///< It is added in quadrature to each side of the 90% interval.
  bool by_ratio = false;  ///< It is in log units.
  double least = -Warp::unbounded;
  double most = Warp::unbounded;

  /// Widens the quantile `end`, whose level has this normal score.
  double widen(double median, double end, double normal_score) const;
  data::Estimate widen(data::Estimate estimate) const;
};

/// What one further measurement of one row may give. docs/design.md states the model.
///
/// On the learned scale it is Student's t around `mean`, and the warp takes that to the label's units. At least the
/// share `collapse_chance` of it lies in the collapsed regime. Accidents, which strike every architecture alike, are
/// left out.
struct Distribution {
  const Warp* warp = nullptr;  ///< It belongs to the model, which must outlive this.
  double mean = 0;
  double deviation = 0;
  ErrorDistribution errors;
  double collapse_chance = 0;
  CollapseEdge collapse;
  Drift drift;

  /// The one with this median and 90% interval whose sides are normal, or log-normal if the interval is positive.
  static Distribution through(const data::Estimate& estimate);

  /// `share` lies strictly between 0 and 1.
  double quantile(double share) const;
  double chance_below(double label) const;
  double sample(Rng& rng) const;
  /// Its median and its 90% interval.
  data::Estimate estimate() const;

 private:
  /// The quantile `share` before any drift, given that quantile of the errors.
  double at(double share, double error) const;
};

using Distributions = std::vector<Distribution>;

data::Estimates estimates_of(const Distributions& distributions);

}  // namespace archcast::gp
