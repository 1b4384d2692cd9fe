#include "measure/shares.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace archcast::measure {
namespace {

struct ClusteredMean {
  double mean = unmeasured;
  double variance = 0;  ///< Of the mean.
  double values = 0;
  double calls = 0;

  explicit ClusteredMean(const std::vector<Tally>& tallies) {
    double sum = 0;
    for (const Tally& tally : tallies) {
      sum += tally.sum;
      values += tally.count;
      calls += tally.count > 0 ? 1 : 0;
    }
    if (values == 0) return;
    mean = sum / values;
    for (const Tally& tally : tallies) variance += std::pow((tally.sum - (mean * tally.count)) / values, 2);
    variance *= calls / std::max(calls - 1, 1.0);
  }

  double quantile() const { return boost::math::quantile(boost::math::students_t(std::max(calls - 1, 1.0)), 0.95); }
};

}  // namespace

data::Estimate mean_within(const std::vector<Tally>& calls, double least, double most) {
  const ClusteredMean found(calls);
  const double reach = found.quantile() * std::sqrt(found.variance);
  return {std::clamp(found.mean, least, most), std::max(found.mean - reach, least), std::min(found.mean + reach, most)};
}

data::Estimate percentage(const std::vector<Tally>& calls) {
  const ClusteredMean found(calls);
  if (found.values == 0) return {};
  const double share = found.mean;
  const double effective_count =
      found.variance > 0 ? std::clamp(share * (1 - share) / found.variance, found.calls, found.values) : found.calls;
  // Wilson's score interval.
  const double t2_over_n = std::pow(found.quantile(), 2) / effective_count;
  const double centre = (share + (t2_over_n / 2)) / (1 + t2_over_n);
  const double half_width =
      std::sqrt((t2_over_n * share * (1 - share)) + (t2_over_n * t2_over_n / 4)) / (1 + t2_over_n);
  return {100 * share, 100 * std::clamp(centre - half_width, 0.0, share),
          100 * std::clamp(centre + half_width, share, 1.0)};
}

}  // namespace archcast::measure
