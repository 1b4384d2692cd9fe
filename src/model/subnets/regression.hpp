// A layer y = W x that keeps only the channels S of x. With x's covariance C, the least-squares weights are
// W C[:, S] C[S, S]⁻¹, and the bias makes up for the mean. W is [outputs, channels], and each tap of a convolution
// counts as an output of its own.

#pragma once

#include "core/runner.hpp"
#include "gp/matrix.hpp"
#include "graph/edit/structure.hpp"

namespace archcast::model {

/// Forward selection: each next unit is the one that explains most of what the earlier ones leave of y's variance.
std::vector<int> order_units(const gp::Matrix& covariance, const gp::Matrix& weights, const graph::edit::Units& units,
                             int count, const Runner& runner);

/// The weights for every prefix of an order of the channels, from one factorisation.
class PrefixRegression {
 public:
  PrefixRegression(const gp::Matrix& covariance, const gp::Matrix& weights, const Indices& order, int threads);

  /// [outputs, kept], with the channels in that order.
  gp::Matrix weights(Eigen::Index kept) const;
  /// The share of y's variance that is then lost.
  double unexplained(Eigen::Index kept) const;

 private:
  int threads_;
  gp::Matrix
      whitener_;  ///< Upper triangular. Its columns turn x into uncorrelated parts, each from the channels so far.
  gp::Matrix loadings_;  ///< [outputs, channels]: y in terms of those parts.
};

}  // namespace archcast::model
