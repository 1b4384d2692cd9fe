#pragma once

#include <Eigen/Core>

#include <algorithm>
#include <cmath>

namespace archcast::gp {

/// The degrees of freedom of Student's t for the noise of measuring, which is the usual choice in robust regression
/// (Lange, Little and Taylor, 1989).
inline constexpr double usual_freedom = 5;

/// Student's t is a normal distribution whose variance differs from row to row. This is the variance that each row
/// seems to have beyond the common `noise`, from its residual and its predicted variance when the others predict it.
///
/// A residual of the sign `believed` is discounted only by the share of its variance that is noise. That keeps a very
/// good row from being explained away, until there are enough rows to show that it is out of line. It is 0 where trees
/// remember such rows.
inline Eigen::ArrayXd excess_noise(const Eigen::ArrayXd& residuals, const Eigen::ArrayXd& variances, double noise,
                                   double believed) {
  const Eigen::ArrayXd excess = (residuals.square() - variances).max(0) / (usual_freedom + 1);
  const double belief = std::min(1.0, std::pow(30.0 / residuals.size(), 2));
  return (believed * residuals > 0).select(excess * (noise / variances).min(1).pow(belief), excess);
}

}  // namespace archcast::gp
