#include "model/operators/fitting.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "gp/rate_fitting.hpp"
#include "model/operators/precisions.hpp"
#include "model/operators/priors.hpp"

namespace archcast::model {
namespace {

using Timed = HardwareTimings::Timed;

/// The deviation of log time that is assumed where no whole network was timed, and so none can show it.
constexpr double deviation_of_profiles = 0.1;
constexpr double deviation_of_layers = 0.25;

/// Whole families are left out together, so that the intervals hold for networks of a new family. With too few
/// families, single networks are.
std::vector<int> choose_folds(const std::vector<Timed>& timed) {
  constexpr std::size_t fewest_families = 5;
  std::set<std::string> families;
  for (const Timed& one : timed) families.insert(one.family);
  const bool by_family = families.size() >= fewest_families;
  const int fold_count = timed.size() <= 40 ? 10 : 5;
  std::map<std::string, int> numbers;
  std::vector<int> folds;
  for (const Timed& one : timed) {
    const std::string name =
        one.network.empty() ? std::to_string(folds.size()) : (by_family ? one.family : one.network);
    folds.push_back(numbers.try_emplace(name, numbers.size()).first->second % fold_count);
  }
  return folds;
}

std::vector<gp::RateSample> samples_of(const std::vector<Timed>& timed, bool edges) {
  const std::vector<int> folds = choose_folds(timed);
  std::vector<gp::RateSample> samples;
  for (const Timed& one : timed) {
    // A profiler's clock ticks in microseconds, so the shortest kernels are the least certain.
    constexpr double short_ms = 0.02;
    const bool is_part = one.timed_as != TimedAs::network;
    samples.push_back({terms_of(one.operators, one.timed_as, edges), std::log(one.latency_ms), is_part,
                       is_part ? std::sqrt(1 + (short_ms / one.latency_ms)) : 1, folds[samples.size()]});
  }
  return samples;
}

/// In MACs for each millisecond, of whole networks. 0 if there are none.
double usual_speed(const std::vector<Timed>& timed) {
  std::vector<double> speeds;
  for (const Timed& one : timed) {
    if (one.timed_as != TimedAs::network) continue;
    double& speed = speeds.emplace_back();
    for (const OperatorTraits& traits : one.operators) speed += traits.macs / one.latency_ms;
  }
  return speeds.empty() ? 0 : quantile(speeds, 0.5);
}

struct MostAlike {
  const Output* source = nullptr;
  double correlation = 0;  ///< Of its log predictions with the log timings.
};

MostAlike find_most_alike(const std::vector<gp::RateSample>& samples, const std::vector<const Output*>& sources) {
  std::vector<double> measured;
  for (const gp::RateSample& sample : samples) measured.push_back(sample.log_time);
  MostAlike best;
  for (const Output* source : sources) {
    std::vector<double> predicted;
    for (const gp::RateSample& sample : samples)
      predicted.push_back(as_operator_regressor(source->regressor)->parts().rates.predict(sample.terms).mean);
    const double correlation = pearson(measured, predicted);
    if (best.source == nullptr || correlation > best.correlation) best = {source, correlation};
  }
  return best;
}

/// Each whole network's time, and what was predicted for it without its fold. Where none was timed whole, a network
/// is the sum of its parts.
std::vector<std::pair<double, gp::LogTime>> left_out_networks(const std::vector<Timed>& timed,
                                                              const std::vector<gp::LogTime>& left_out) {
  std::vector<std::pair<double, gp::LogTime>> networks;
  struct Sums {
    double measured = 0, predicted = 0;
  };
  std::map<std::string, Sums> of_parts;
  for (std::size_t at = 0; at < left_out.size(); ++at) {
    if (timed[at].timed_as == TimedAs::network) networks.emplace_back(timed[at].latency_ms, left_out[at]);
    if (timed[at].network.empty()) continue;
    Sums& sums = of_parts[timed[at].network];
    sums.measured += timed[at].count * timed[at].latency_ms;
    sums.predicted += timed[at].count * std::exp(left_out[at].mean);
  }
  if (!networks.empty()) return networks;
  for (const auto& [name, sums] : of_parts) networks.push_back({sums.measured, {std::log(sums.predicted), unmeasured}});
  return networks;
}

/// The interval of the log errors on parts that were left out. With few, it is the one that is assumed.
gp::ErrorDistribution errors_of_parts(const std::vector<Timed>& timed, const std::vector<gp::LogTime>& left_out,
                                      gp::ErrorDistribution assumed) {
  std::vector<double> errors;
  for (std::size_t at = 0; at < left_out.size(); ++at) {
    if (timed[at].timed_as != TimedAs::network) errors.push_back(std::log(timed[at].latency_ms) - left_out[at].mean);
  }
  constexpr std::size_t fewest = 20;
  return errors.size() < fewest ? assumed : gp::ErrorDistribution{quantile(errors, 0.05), quantile(errors, 0.95)};
}

/// The fit assumes some noise even of timings that have next to none. Calibration would make up for that by narrowing
/// every interval, and so also those of networks unlike any that was timed. This takes it out of the noise instead.
void lower_noise(gp::RateModel& rates, std::vector<std::pair<double, gp::LogTime>>& left_out) {
  constexpr std::size_t fewest = 30;
  if (left_out.size() < fewest || std::isnan(left_out.front().second.deviation)) return;
  double excess = 0;
  for (const auto& [measured, predicted] : left_out)
    excess += (std::pow(predicted.deviation, 2) - std::pow(std::log(measured) - predicted.mean, 2)) / left_out.size();
  const double noise = rates.noise() * rates.noise();
  const double taken = std::clamp(excess, 0.0, 0.99 * noise);
  rates = rates.with_noise(std::sqrt(noise - taken));
  for (auto& [measured, predicted] : left_out)
    predicted.deviation = std::sqrt(std::max(std::pow(predicted.deviation, 2) - taken, noise - taken));
}

/// Sets the quantiles, and the deviation that is added to the posterior's.
void calibrate(OperatorRegressor::Parts& parts, const std::vector<std::pair<double, gp::LogTime>>& left_out,
               const std::vector<Timed>& timed) {
  std::vector<double> residuals;
  double squares = 0;
  for (const auto& [measured, predicted] : left_out) {
    residuals.push_back((std::log(measured) - predicted.mean) / predicted.deviation);
    squares += std::pow(std::log(measured) - predicted.mean, 2);
  }
  const bool has_networks = std::ranges::count(timed, TimedAs::network, &Timed::timed_as) > 0;
  if (has_networks && residuals.size() > 2) {
    parts.quantiles = gp::calibrate(residuals);
    // The errors of a family go one way together, so a few families would tilt the interval by chance.
    const double reach = (parts.quantiles.high - parts.quantiles.low) / 2;
    parts.quantiles = {-reach, reach};
    return;
  }
  const double assumed = timed.back().timed_as == TimedAs::layer ? deviation_of_layers : deviation_of_profiles;
  parts.further_deviation =
      std::hypot(parts.further_deviation, assumed, std::sqrt(squares / std::max<std::size_t>(left_out.size(), 1)));
}

}  // namespace

std::vector<const Output*> rate_outputs(const Predictor& predictor, const std::string& label) {
  std::vector<const Output*> outputs;
  for (const Output& output : predictor.outputs) {
    if (output.label == label && as_operator_regressor(output.regressor) != nullptr) outputs.push_back(&output);
  }
  return outputs;
}

std::vector<const Output*> operator_sources(const Predictor& predictor, const data::LabelSpec& label) {
  auto sources = rate_outputs(predictor, label.name);
  if (sources.empty())
    fail("in the space {}, only {} can be carried over to new hardware, and not {}", predictor.space->name(),
         data::latency_label, label.name);
  return sources;
}

OperatorFit fit_operator_model(const std::string& hardware, const HardwareTimings& timings,
                               const std::vector<const Output*>& sources, bool edges, const Runner& runner) {
  OperatorFit fit;
  const std::vector<Timed>& timed = timings.timed;
  const std::vector<gp::RateSample> samples = samples_of(timed, edges);
  const auto [most_alike, correlation] = find_most_alike(samples, sources);
  if (most_alike != nullptr) std::tie(fit.most_alike, fit.correlation) = std::pair(most_alike->context, correlation);
  const RateStart start =
      weigh_starts(samples, timings.label == data::latency_label ? usual_speed(timed) : 0, sources, runner);
  gp::RateFit rates = gp::fit_rates(samples, start.prior(), true, runner);

  OperatorRegressor::Parts parts{.rates = std::move(rates.model), .edges = edges, .lists = timings.lists};
  if (parts.lists) parts.lists->part_errors = errors_of_parts(timed, rates.left_out, parts.lists->part_errors);
  // The sources vouch for operators that were not timed only if the device clearly follows them.
  constexpr double vouching_share = 0.9;
  if (start.share_of_sources > vouching_share) parts.seen = as_operator_regressor(most_alike->regressor)->parts().seen;
  for (const Timed& one : timed) {
    for (const OperatorTraits& traits : one.operators) parts.seen.add(traits);
  }
  auto left_out = left_out_networks(timed, rates.left_out);
  lower_noise(parts.rates, left_out);
  calibrate(parts, left_out, timed);

  const auto regressor = std::make_shared<OperatorRegressor>(std::move(parts));
  std::vector<double> log_labels;
  std::vector<double> log_predictions;
  for (const auto& [measured, predicted] : left_out) {
    fit.left_out_labels.push_back(measured);
    fit.left_out.push_back(
        regressor->to_estimate({predicted.mean, std::isnan(predicted.deviation) ? 0 : predicted.deviation}));
    log_labels.push_back(std::log(measured));
    log_predictions.push_back(predicted.mean);
  }
  fit.output = {
      .label = timings.label,
      .context = hardware,
      .rows = static_cast<std::size_t>(std::ranges::count(timed, TimedAs::network, &Timed::timed_as)),
      .batch = timings.lists ? timings.lists->batch : 1,
      .regressor = regressor,
      .support = std::make_shared<Support>(Support{.logarithmic = true}),
      .conditions = timings.conditions,
      .verdict = is_like_a_constant(log_labels, log_predictions) ? Verdict::learned_nothing : Verdict::useful};
  if (!timings.lists) borrow_precisions(fit.output, sources);
  return fit;
}

}  // namespace archcast::model
