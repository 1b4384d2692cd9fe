#pragma once

#include <vector>

#include "data/estimate.hpp"
#include "gp/distribution.hpp"
#include "gp/forest.hpp"
#include "gp/process.hpp"
#include "io/safetensors.hpp"

namespace archcast::gp {

/// Gives the distribution of a label for any row of features. docs/design.md states the model.
struct LabelModel {
  Warp warp;
  ErrorDistribution quantiles;
  GaussianProcess process;

  Forest trees;           ///< None unless they have a share.
  double tree_share = 0;  ///< As Experts::blend() takes it.
  /// The trees are the boosted ones of a model file of version 2. They have that share of every mean, and no variance.
  bool boosted = false;

  Forest collapse_trees;  ///< They predict the chance of the collapsed regime. None if the labels showed none.
  CollapseEdge collapse;

  /// It reads only so many of the first columns of the features.
  std::int64_t columns_needed() const;
  /// The process and the trees together, on the learned scale.
  Gaussian predict_learned(const FeatureMatrix& features, int threads = 1) const;
  /// They point to this model's warp.
  Distributions distributions(const FeatureMatrix& features, int threads = 1) const;
  /// For predictions on the learned scale that were made in another way. They have no chance of collapse.
  Distributions distributions(const Gaussian& learned) const;
  data::Estimates predict(const FeatureMatrix& features, int threads = 1) const {
    return estimates_of(distributions(features, threads));
  }

  /// docs/formats.md names these tensors.
  io::TensorMap save() const;
  /// Throws a UserError if a tensor is missing or has the wrong size.
  static LabelModel load(const io::TensorMap& tensors);
};

/// A warp as tensors, and back. Loading throws a UserError if they do not fit each other.
io::TensorMap store_warp(const Warp& warp);
Warp load_warp(const io::TensorMap& tensors);

/// A matrix as a tensor, and back. Loading throws a UserError if the tensor is missing or is no matrix.
io::StoredTensor store_matrix(const Matrix& matrix);
Matrix load_matrix(const io::TensorMap& tensors, const std::string& name);

/// How far each target lies from its prediction, in deviations.
std::vector<double> standardised_residuals(const Gaussian& predicted, const Vector& targets);

}  // namespace archcast::gp
