#pragma once

#include <cmath>
#include <span>

#include "data/curves.hpp"
#include "gp/matrix.hpp"
#include "gp/warp.hpp"
#include "io/safetensors.hpp"

namespace archcast::gp {

/// The points up to this step that a trend reads. They are counted back from the latest, and lie ever closer.
data::Curve thinned(const data::Curve& curve, double step = INFINITY);

/// How a label's curves go on from where they are. docs/curves.md states the model.
///
/// It learns from every stretch of every curve, so a training that was stopped teaches as much as it has shown.
struct CurveTrend {
  static constexpr Eigen::Index rate_inputs = 8;
  static constexpr Eigen::Index noise_inputs = 5;

  /// On the learned scale.
  struct End {
    double mean = 0;
    double deviation = 0;
  };

  /// At least one curve must have a value.
  static CurveTrend fit(const data::LabelSpec& label, std::span<const data::Curve> curves, double last_step);

  /// Where it will stand at that step. The curve must have a value. One that has reached the step ends where it is.
  End forecast(const data::Curve& curve, double step) const;
  End forecast(const data::Curve& curve) const { return forecast(curve, last_step); }
  /// The label for a value on the learned scale, but not beyond all that were seen, where it might be impossible.
  double seen_label(double learned) const;

  /// docs/formats.md names these tensors.
  io::TensorMap save() const;
  /// Throws a UserError if a tensor is missing or has the wrong size.
  static CurveTrend load(const io::TensorMap& tensors);

  Warp warp;  ///< To the normal scores of all the curves' values.
  double last_step = 0;
  double least = 0;  ///< Of those values.
  double most = 0;
  double stride = 0;     ///< The usual length of a stretch, in the logarithm of the step.
  Vector rate_weights;   ///< [rate_inputs]
  Matrix covariance;     ///< That of those weights.
  Vector noise_weights;  ///< [noise_inputs], which give the logarithm of a rate's variance.
};

}  // namespace archcast::gp
