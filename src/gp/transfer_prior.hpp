#pragma once

// What is believed of a new context before any row of it is seen. On some scale, its label is
//
//   level + slope × lead + Σ weight × source + linear terms in the structure + a Matérn process + noise
//
// The lead is the shared effect, which is a weighted mean of the standardised sources, or else one source. Its slope is
// expected to be positive, so a few rows leave the known ranking as it is. All other terms are the context's deviation,
// and are expected to be 0. The prior is a list of random draws of the lead and the variances, from contexts that
// follow their lead closely to ones that do not follow it at all.

#include <cstdint>
#include <optional>

#include "data/label_spec.hpp"
#include "gp/feature_blocks.hpp"
#include "gp/mixture.hpp"
#include "gp/transfer_inputs.hpp"

namespace archcast::gp {

struct TransferPrior {
  data::LabelSpec label;
  FeatureBlocks structure_blocks;
  /// A sample of the space. It scales the columns, since the rows are too few for that.
  TransferInputs reference;
  /// [sources]: their weights in the shared effect, by how like the context each is described. Empty for even ones.
  Vector likeness;
  std::uint64_t seed = 0;

  /// The structure features of the resolution, if the rows vary it and no source did. It moves labels far more than the
  /// architecture does, so it gets terms of its own, and is taken out of the other features.
  std::optional<FeatureBlock> new_resolution;

  /// The blocks of TransferInputs::features(): one for each source, and then those of the structure.
  FeatureBlocks blocks_with_sources() const;
  Vector source_weights() const { return likeness.size() > 0 ? likeness : Vector::Ones(reference.sources.cols()); }
};

/// Leaves the sources on the label's own scale.
inline SourceScaling usual_scaling(const data::LabelSpec& label) {
  return {label.transform == data::Transform::log ? TransferScale::log : TransferScale::linear};
}

/// The prior on one scale: its basis functions, and the groups of them that share a variance.
class TransferDesign {
 public:
  /// The first `anchors` are the inducing points.
  TransferDesign(const TransferPrior& prior, SourceScaling scaling, const TransferInputs& anchors);

  /// For standardised labels. `same_unit` is the slope at which they would move exactly as a rescaled source does, and
  /// `rows` says how well their deviation is known.
  Mixture::Priors draw_priors(Eigen::Index draws, double same_unit, std::size_t rows) const;
  /// [rows, functions]. The last are the leads: one for each source, and then the shared effect.
  Matrix functions(const TransferInputs& rows, int threads) const;
  /// The process that a mixture over those functions stands for.
  GaussianProcess process(const Mixture& mixture) const;

  const SourceScaling& scaling() const { return scaling_; }

 private:
  struct Draw;

  /// [sources, 2 × sources + 1]: how each source's own term and each lead is made of the standardised sources.
  Matrix mix_sources(const Matrix& sources) const;
  void set_kernel(const TransferInputs& anchors, const Vector& relevances);
  void take_out_resolution(const Matrix& standardised);
  void draw_close(Draw& draw, Rng& rng) const;
  /// `noise_share` is that of what the lead leaves. By default it is drawn too.
  void draw_loose(Draw& draw, double correlation, Rng& rng, std::optional<double> noise_share = {}) const;
  void draw_like_sources(Draw& draw, Rng& rng) const;

  // The groups are each source, each block of structure features, the kernel, the level and each lead.
  Eigen::Index kernel_group() const { return sources_ + std::ssize(prior_.structure_blocks); }
  Eigen::Index level_group() const { return kernel_group() + 1; }
  Eigen::Index lead_group(Eigen::Index lead) const { return level_group() + 1 + lead; }

  const TransferPrior& prior_;
  SourceScaling scaling_;
  Eigen::Index sources_;
  Basis basis_;
  Indices group_of_;  ///< For each function.
  Matrix mixing_;     ///< [functions of the basis, functions]: how each function is made of those of the basis.
  std::optional<Eigen::Index> resolution_group_;
  double spread_of_sources_ = 0;  ///< Their variance around their mean, over that mean's.
  double shared_deviation_ = 1;   ///< That of the shared effect, in the units of the rescaled sources.
};

}  // namespace archcast::gp
