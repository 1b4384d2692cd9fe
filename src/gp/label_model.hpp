#pragma once

#include <vector>

#include "data/estimate.hpp"
#include "gp/boosted_trees.hpp"
#include "gp/calibration.hpp"
#include "gp/process.hpp"
#include "gp/warp.hpp"
#include "io/safetensors.hpp"

namespace archcast::gp {

/// A Gaussian process together with the way back from its scale to a label's units and 90% interval.
struct LabelModel {
  Warp warp;
  IntervalQuantiles quantiles;
  GaussianProcess process;
  /// On the learned scale, a prediction is this share of the trees' and the rest of the process's.
  double tree_share = 0;
  BoostedTrees trees;  ///< None unless they have a share.

  data::Estimates predict(const FeatureMatrix& features, int threads = 1) const;
  data::Estimates to_label_units(const Gaussian& learned) const;

  /// docs/exports.md names these tensors.
  io::TensorMap save() const;
  /// Throws a UserError if a tensor is missing or has the wrong size.
  static LabelModel load(const io::TensorMap& tensors);
};

/// A matrix as a tensor, and back. Loading throws a UserError if the tensor is missing or is no matrix.
io::StoredTensor store_matrix(const Matrix& matrix);
Matrix load_matrix(const io::TensorMap& tensors, const std::string& name);

/// How far each target lies from its prediction, in deviations.
std::vector<double> standardised_residuals(const Gaussian& predicted, const Vector& targets);

}  // namespace archcast::gp
