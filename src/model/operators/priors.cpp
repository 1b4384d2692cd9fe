#include "model/operators/priors.hpp"

#include <cmath>
#include <map>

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

/// Each source's log rates times its share, added up. The overall speed is left to the timings.
gp::RateModel blend_rates(const std::vector<const Output*>& sources, const gp::Vector& shares) {
  std::map<gp::RateKey, double> sums;
  for (std::size_t source = 0; source < sources.size(); ++source) {
    const gp::RateModel& rates = rates_of(sources[source]);
    for (std::size_t at = 0; at < rates.keys().size(); ++at)
      sums[rates.keys()[at]] += shares[source] * rates.weights()[at];
  }
  return rates_with(sums);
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

RateStart choose_start(const std::vector<gp::RateSample>& samples, double macs_per_ms,
                       const std::vector<const Output*>& sources, const Runner& runner) {
  RateStart best{rates_with(weights_for_speed(macs_per_ms)), prior_deviations()};
  if (sources.empty()) return best;
  // Unlike hardware may fit a few timings by chance, so a start from it must be 20 times as likely.
  double best_evidence = gp::fit_rates(samples, best.prior(), false, runner).log_evidence + std::log(20);
  const Blend blend = fit_blend(samples, sources, runner);
  for (const double closeness : {1.0, usual_closeness, 0.15}) {
    const RateStart start{blend.rates, deviations_at(closeness), /*of_sources=*/true};
    const double evidence = gp::fit_rates(samples, start.prior(), false, runner).log_evidence - blend.optimism;
    if (evidence > best_evidence) std::tie(best_evidence, best) = std::pair(evidence, start);
  }
  return best;
}

}  // namespace archcast::model
