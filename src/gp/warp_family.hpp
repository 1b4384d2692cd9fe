#pragma once

// The warps that a label may be learned on (Snelson, Rasmussen and Ghahramani, 2003). Each is a sum, with positive
// weights, of a few rising shapes: the label itself, its ranks, their normal scores, and logarithms of its distance
// from either end. The weights are fitted together with the process's hyperparameters. Labels that the features explain
// well then keep their distances, and noisy ones with long tails keep little more than their order.
//
// Every shape is built from the labels' order and from ratios of their differences, so none depends on their offset or
// scale.

#include <vector>

#include "data/label_spec.hpp"
#include "gp/matrix.hpp"
#include "gp/minimise.hpp"
#include "gp/warp.hpp"

namespace archcast::gp {

/// [rows, columns]: how far each column rises around each row, in no order of the rows. The columns must all rise
/// together. The logarithms of a warp's spacings add up to that of its Jacobian, up to a constant.
///
/// The rise is taken over a few ranks below and above, as in Vasicek's (1976) estimate of entropy. The slope at the
/// label itself would reward ranks for following every chance gap.
Matrix spacings(const Matrix& warped);

class WarpFamily {
 public:
  /// A label that declares its transform has that one warp. The targets get the mean `centre`.
  WarpFamily(const data::LabelSpec& label, const std::vector<double>& labels, double centre = 0);
  /// This warp alone.
  WarpFamily(Warp only, const std::vector<double>& labels);

  /// The warp with nearly all its weight on the ranks. The labels must not all be equal.
  static Warp ranks(data::LabelSpec label, const std::vector<double>& labels);

  /// The number of parameters, which is 0 for one warp alone. Their prior is standard normal.
  Eigen::Index size() const { return at_knots_.cols() > 1 ? at_knots_.cols() : 0; }

  Warp warp(const Vector& parameters) const;
  /// The labels on that warp's learned scale.
  Vector targets(const Vector& parameters) const;
  /// Turns a loss in the targets into one in the labels, so that warps can be compared. `loss` has its gradient in the
  /// targets, and the result in the parameters. `rows` is how many of the labels the loss is of.
  Loss add_log_jacobian(const Vector& parameters, const Loss& loss, double rows) const;

 private:
  /// [shapes]. Under them the targets have a deviation of 1.
  Vector weights(const Vector& parameters) const;

  double centre_ = 0;
  Warp outline_;     ///< It has the bounds and the labels at the knots. Only a warp that is alone has its own knots.
  Matrix at_knots_;  ///< [knots, shapes]
  Matrix at_rows_;   ///< [rows, shapes]. Each shape has a mean of 0 and a deviation of 1 there.
  Matrix spacings_;  ///< [rows, shapes]: how far each shape rises around each row.
};

}  // namespace archcast::gp
