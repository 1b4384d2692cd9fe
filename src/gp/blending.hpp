#pragma once

// How the predictions of a process and of trees become one. Each counts by its share, times its precision at the row
// (Cao and Fleet, 2014). So the trees lead near a row that the process could not follow, and the process leads where
// the trees disagree among themselves.

#include "gp/forest.hpp"
#include "gp/process.hpp"

namespace archcast::gp {

/// What each predicts for some rows, on the learned scale. Both variances include the noise of measuring.
struct Experts {
  Eigen::ArrayXd process_mean, process_variance, tree_mean, tree_variance;

  /// With no trees, the process stands in for them.
  static Experts of(const Gaussian& process, double noise, const Forest& trees, const FeatureMatrix& features,
                    int threads);
  /// Adds the rows of the other.
  void append(const Experts& other);

  /// `share` is that of the trees. The variance is not blended by precision, so that it grows beyond the data, as only
  /// the process's does.
  Gaussian blend(double share) const;
  /// The posterior mean of that share, from rows that neither has seen. With no rows, it is the prior's.
  double learn_share(const Vector& targets) const;
};

}  // namespace archcast::gp
