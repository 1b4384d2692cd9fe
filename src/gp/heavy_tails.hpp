#pragma once

#include <Eigen/Core>

#include <cstdint>

namespace archcast::gp {

/// The degrees of freedom of Student's t for the noise of measuring, which is the usual choice in robust regression
/// (Lange, Little and Taylor, 1989).
inline constexpr double usual_freedom = 5;

/// What has heavy tails.
enum class Tails : std::uint8_t {
  noise,    ///< The noise alone. A surprise that the function could account for is believed.
  residual  ///< All that the other rows do not foresee. Something else, such as trees, must then remember those rows.
};

/// Student's t is a normal distribution whose variance differs from row to row. This is the variance that each row
/// seems to have beyond the common `noise`, from its residual and its predicted variance when the others predict it.
inline Eigen::ArrayXd excess_noise(const Eigen::ArrayXd& residuals, const Eigen::ArrayXd& variances, double noise,
                                   Tails tails) {
  const Eigen::ArrayXd excess = (residuals.square() - variances).max(0) / (usual_freedom + 1);
  return tails == Tails::noise ? Eigen::ArrayXd(excess * (noise / variances).min(1)) : excess;
}

}  // namespace archcast::gp
