#include "gp/distribution.hpp"

#include <boost/math/tools/roots.hpp>

#include <algorithm>
#include <cmath>

namespace archcast::gp {
namespace {

/// Probabilities are kept so far from 0 and 1.
constexpr double least_share = 1e-9;

}  // namespace

double Drift::widen(double median, double end, double normal_score) const {
  if (reach == 0) return end;
  const double added = reach * normal_score / ErrorDistribution::normal;
  const double distance = std::copysign(std::hypot(by_ratio ? std::log(end / median) : end - median, added), added);
  constexpr double largest_exponent = 40;  // Keeps the exponential finite in float32.
  const bool has_ratio = by_ratio && median > 0;
  return std::clamp(has_ratio ? median * std::exp(std::clamp(distance, -largest_exponent, largest_exponent))
                              : (by_ratio ? end : median + distance),
                    least, most);
}

data::Estimate Drift::widen(data::Estimate estimate) const {
  estimate.low = widen(estimate.value, estimate.low, -ErrorDistribution::normal);
  estimate.high = widen(estimate.value, estimate.high, ErrorDistribution::normal);
  return estimate;
}

Distribution Distribution::through(const data::Estimate& estimate) {
  static const Warp identity;
  static const Warp logarithm{.logarithm = true};
  const Warp& warp = estimate.low > 0 ? logarithm : identity;
  const double mean = warp.to_learned_scale(estimate.value);
  return {&warp, mean, 1, {warp.to_learned_scale(estimate.low) - mean, warp.to_learned_scale(estimate.high) - mean}};
}

double Distribution::at(double share, double error) const {
  const double ordinary = warp->to_label_units(mean + (error * deviation));
  const bool is_collapsed = (collapse.upward ? 1 - share : share) < collapse_chance;
  return is_collapsed && !collapse.holds(ordinary) ? collapse.edge : ordinary;
}

double Distribution::quantile(double share) const {
  return drift.widen(at(0.5, 0), at(share, errors.quantile(share)), normal_quantile(share));
}

data::Estimate Distribution::estimate() const {
  return drift.widen({at(0.5, 0), at(0.05, errors.low), at(0.95, errors.high)});
}

double Distribution::chance_below(double label) const {
  if (label <= warp->least || label > warp->most) return label > warp->most ? 1 : 0;
  if (drift.reach > 0 || errors.low * errors.high * deviation == 0) {
    const auto side = [&](double share) { return quantile(share) < label ? -1.0 : 1.0; };
    if (side(least_share) == side(1 - least_share)) return side(0.5) < 0 ? 1 : 0;
    constexpr int bits = 30;
    return boost::math::tools::bisect(side, least_share, 1 - least_share,
                                      boost::math::tools::eps_tolerance<double>(bits))
        .first;
  }
  const double ordinary = errors.chance_below((warp->to_learned_scale(label) - mean) / deviation);
  if (collapse.upward) return label <= collapse.edge ? std::min(ordinary, 1 - collapse_chance) : ordinary;
  return label > collapse.edge ? std::max(ordinary, collapse_chance) : ordinary;
}

double Distribution::sample(Rng& rng) const { return quantile(std::max(rng.uniform(), least_share)); }

data::Estimates estimates_of(const Distributions& distributions) {
  data::Estimates estimates(distributions.size());
  std::ranges::transform(distributions, estimates.begin(), &Distribution::estimate);
  return estimates;
}

}  // namespace archcast::gp
