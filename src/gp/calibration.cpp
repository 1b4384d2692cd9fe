#include "gp/calibration.hpp"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <cmath>

#include "gp/heavy_tails.hpp"
#include "gp/matrix.hpp"

namespace archcast::gp {
namespace {

using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
using StudentsT = boost::math::students_t_distribution<double, InDouble>;

struct FittedT {
  double scale = 1;
  double freedom = usual_freedom;
  double log_posterior = -std::numeric_limits<double>::infinity();
};

/// The likeliest scale for these degrees of freedom, by expectation-maximisation. The prior is worth one residual of 1,
/// since the predicted deviations are meant to be right.
FittedT fit_scale(const Eigen::ArrayXd& squares, double freedom) {
  constexpr int rounds = 30;
  double variance = 1;
  for (int round = 0; round < rounds; ++round)
    variance = (1 + ((freedom + 1) * squares / (freedom + (squares / variance))).sum()) / (squares.size() + 1.0);
  const double at_centre = std::log(pdf(StudentsT(freedom), 0.0) / std::sqrt(variance));
  const double likelihood =
      (squares.size() * at_centre) - ((freedom + 1) / 2 * (squares / (freedom * variance)).log1p().sum());
  return {std::sqrt(variance), freedom, likelihood - (std::pow(std::log(freedom / usual_freedom), 2) / 2)};
}

}  // namespace

double normal_quantile(double share) { return quantile(boost::math::normal_distribution<double, InDouble>(), share); }

double ErrorDistribution::quantile(double share) const {
  const StudentsT standard(freedom);
  return boost::math::quantile(standard, share) / boost::math::quantile(standard, 0.95) * (share < 0.5 ? -low : high);
}

double ErrorDistribution::chance_below(double error) const {
  const StudentsT standard(freedom);
  return cdf(standard, error / (error < 0 ? -low : high) * boost::math::quantile(standard, 0.95));
}

ErrorDistribution calibrate(const std::vector<double>& residuals) {
  const auto count = static_cast<double>(residuals.size());
  FittedT best;
  for (const double freedom : {2, 3, 4, 6, 10, 30}) {
    const FittedT fitted = fit_scale(as_vector(residuals).array().square(), freedom);
    if (fitted.log_posterior > best.log_posterior) best = fitted;
  }
  // The scale is itself uncertain, which makes the tails heavier.
  const double freedom = 1 / ((1 / best.freedom) + (1 / (count + 2)));
  const double reach = best.scale * boost::math::quantile(StudentsT(freedom), 0.95);
  if (count < 2) return {-reach, reach, freedom};

  // Many residuals show each end for themselves, skew included. These are their conformal 5% and 95% points, which
  // count half once about seven residuals lie beyond each.
  const double tail = std::max(0.0, ((0.05 * (count + 1)) - 1) / (count - 1));
  const double weight = 1 / (1 + std::pow(150 / count, 2));
  const auto side = [&](double observed) { return std::lerp(reach, std::max(observed, 0.0), weight); };
  return {-side(-core::quantile(residuals, tail)), side(core::quantile(residuals, 1 - tail)), freedom};
}

}  // namespace archcast::gp
