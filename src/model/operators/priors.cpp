#include "model/operators/priors.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/parallel.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::model {
namespace {

const gp::RateModel& rates_of(const Output* source) { return as_operator_regressor(source->regressor)->parts().rates; }

gp::RateModel rates_with(const std::map<gp::RateKey, double>& by_key) {
  std::vector<gp::RateKey> keys;
  std::vector<double> weights;
  for (const auto& [key, weight] : by_key) {
    keys.push_back(key);
    weights.push_back(weight);
  }
  return {keys, gp::as_vector(weights), gp::FloatMatrix(keys.size(), 0), prior_deviations(), 0};
}

/// Each one's log rates times its share, added up. The overall speed is left to the timings.
gp::RateModel weighted_sum(const std::vector<const gp::RateModel*>& models, const gp::Vector& shares) {
  std::map<gp::RateKey, double> sums;
  for (std::size_t model = 0; model < models.size(); ++model) {
    const gp::RateModel& rates = *models[model];
    for (std::size_t at = 0; at < rates.keys().size(); ++at)
      sums[rates.keys()[at]] += shares[model] * rates.weights()[at];
  }
  return rates_with(sums);
}

gp::RateModel blend_rates(const std::vector<const Output*>& sources, const gp::Vector& shares) {
  std::vector<const gp::RateModel*> models;
  for (const Output* source : sources) models.push_back(&rates_of(source));
  return weighted_sum(models, shares);
}

/// The usual deviations times `closeness`. The first is that of the overall speed, which says nothing about how alike
/// two devices are.
std::vector<double> deviations_at(double closeness) {
  std::vector<double> deviations = prior_deviations();
  for (double& deviation : std::span(deviations).subspan(1)) deviation *= closeness;
  // Devices that are alike in float32 may still differ in their instructions for other precisions.
  deviations[precision_weight_group()] = prior_deviations()[precision_weight_group()];
  return deviations;
}

/// The closeness at which the shares of a blend are fitted.
constexpr double usual_closeness = 0.4;

struct Blend {
  gp::RateModel rates;
  /// How much its log evidence overstates, because its shares were fitted to the same timings.
  double optimism = 0;
};

/// Starts from the average, and gives each term a further feature for each source: how far that source's rate for it
/// lies from the average. Their weights then say how much more or less than its even share each source should have.
Blend fit_blend(const std::vector<gp::RateSample>& timings, const std::vector<const Output*>& sources,
                const Runner& runner) {
  if (sources.size() == 1) return {average_rates(sources)};
  std::vector<gp::RateSample> samples = timings;
  const gp::RateModel average = average_rates(sources);
  gp::RatePrior prior{deviations_at(usual_closeness), &average};
  const auto first_key = static_cast<gp::RateKey>(prior.group_deviations.size() << 32U);
  prior.group_deviations.push_back(0.3);
  for (gp::RateSample& sample : samples) {
    for (gp::RateTerm& term : sample.terms) {
      const double usual = average.time_of(term);
      for (std::size_t source = 0; source < sources.size(); ++source)
        term.features.push_back(
            {first_key + static_cast<gp::RateKey>(source), std::log(rates_of(sources[source]).time_of(term) / usual)});
    }
  }
  const gp::RateFit with_shares = gp::fit_rates(samples, prior, false, runner);
  const gp::Vector more = with_shares.model.weights().tail(std::ssize(sources));
  Blend blend{blend_rates(sources, more.array() + ((1 - more.sum()) / more.size()))};
  const double as_if_known =
      gp::fit_rates(timings, {deviations_at(usual_closeness), &blend.rates}, false, runner).log_evidence;
  blend.optimism = std::max(0.0, as_if_known - with_shares.log_evidence);
  return blend;
}

}  // namespace

gp::RateModel average_rates(const std::vector<const Output*>& sources) {
  return blend_rates(sources, gp::Vector::Constant(std::ssize(sources), 1.0 / sources.size()));
}

RateStart weigh_starts(const std::vector<gp::RateSample>& samples, double macs_per_ms,
                       const std::vector<const Output*>& sources, const Runner& runner) {
  const gp::RateModel of_any = rates_with(weights_for_speed(macs_per_ms));
  if (sources.empty()) return {of_any, prior_deviations()};
  const Blend blend = fit_blend(samples, sources, runner);
  const gp::RateModel average = average_rates(sources);
  const gp::RateModel halfway = weighted_sum({&of_any, &average}, gp::Vector::Constant(2, 0.5));

  const std::vector<const gp::RateModel*> means{&of_any, &halfway, &blend.rates, &blend.rates, &blend.rates};
  const Eigen::ArrayXd closeness{{1, 1, 1, usual_closeness, 0.15}};
  const gp::Vector of_sources{{0, 0.5, 1, 1, 1}};
  Eigen::ArrayXd evidence(means.size());
  const Runner quiet{.threads = 1};
  parallel_for(means.size(), runner.threads, [&](std::size_t at) {
    runner.throw_if_cancelled();
    evidence[at] = gp::fit_rates(samples, {deviations_at(closeness[at]), means[at]}, false, quiet).log_evidence -
                   (means[at] == &blend.rates ? blend.optimism : 0);
  });
  // The likelihood takes the timings' errors to be independent, but networks that share operators share them too. So
  // the evidence is tempered. The power was chosen on other draws of the devices that the figures are of.
  constexpr double power = 0.25;
  gp::Vector weights = (power * (evidence - evidence.maxCoeff())).exp();
  weights /= weights.sum();
  return {weighted_sum(means, weights), deviations_at(std::sqrt(weights.dot(closeness.square().matrix()))),
          weights.dot(of_sources)};
}

}  // namespace archcast::model
