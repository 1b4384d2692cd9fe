#pragma once

#include <vector>

#include "nn/heads.hpp"
#include "nn/structure.hpp"

namespace archcast {

/// Features [rows, columns] with their warped labels [rows].
struct HeadRows {
  Tensor features;
  Tensor targets;

  std::int64_t size() const { return targets.size(0); }
};

/// The hyperparameters of a Gaussian process, fitted by marginal likelihood.
///
/// Each column has a variance in the linear kernel and a length scale in the Matérn one. Their logarithms have a normal
/// prior around those of the column's block, so that 50 labels choose among blocks and 5,000 among columns.
class KernelFit {
 public:
  /// `train` sets the columns' scaling. Blocks of the kind `learned` are left out of the fit, and come last in basis().
  KernelFit(const FeatureBlocks& blocks, const Tensor& train, std::uint64_t seed);

  /// Each step takes the exact likelihood of a subset of the rows, so the cost does not grow with their number.
  void optimise(const HeadRows& rows, int steps, double rate);

  /// With at most `points` of `features`' rows, far from each other, as inducing points.
  Basis basis(const Tensor& features, int points) const;
  double noise() const;
  /// The range of basis functions that come from learned blocks. Their prior variances sum to 1.
  std::pair<std::int64_t, std::int64_t> learned() const { return {fitted_, columns_.size(0)}; }

 private:
  struct Scales {
    Tensor linear, kernel, variance, noise;
  };
  Scales scales() const;
  Tensor standardised(const Tensor& features) const;

  std::uint64_t seed_;
  Tensor columns_, centre_, scale_;
  Tensor block_of_;          ///< For each fitted column.
  Tensor share_;             ///< For each column, one over the size of its block.
  std::int64_t smooth_ = 0;  ///< The columns with a relevance of their own, which the Matérn kernel takes.
  std::int64_t fitted_ = 0;
  std::int64_t blocks_ = 0;
  Tensor theta_;  ///< All hyperparameters, each in deviations of its prior.
};

}  // namespace archcast
