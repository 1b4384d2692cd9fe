#include "api/device/probe_pool.hpp"

#include <cmath>
#include <fstream>
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "gp/rate_fitting.hpp"
#include "graph/onnx_files.hpp"
#include "measure/probes/probes.hpp"
#include "model/operators/suggesting.hpp"
#include "model/operators/terms.hpp"

namespace archcast::api {

namespace {

/// A small board must be able to hold a probe.
constexpr double most_probe_bytes = 3e8;
constexpr double most_probe_macs = 1e10;
/// So many candidates are made for each that is picked.
constexpr int candidates_per_pick = 3;

/// Timing a probe takes a call, the making and loading of its weights and operators, and a few runs. Each amount is in
/// the seconds that it is expected to take.
std::vector<gp::RateTerm> cost_terms(const DeviceProbe& probe, double latency_ms) {
  std::vector<gp::RateTerm> terms;
  for (const double seconds : {0.01, 3e-9 * (1 + probe.graph->weight_bytes),
                               1e-4 * static_cast<double>(probe.graph->operators.size()), 4e-3 * latency_ms})
    terms.push_back({std::log(seconds), {{gp::level_key, 1}, {(gp::RateKey{1} << 32U) + std::ssize(terms), 1}}});
  return terms;
}

gp::RateModel fit_costs(const DeviceProbes& timed, const Runner& runner) {
  const std::vector<double> deviations{2, 2};
  if (timed.empty()) return {{gp::level_key}, gp::Vector::Zero(1), gp::FloatMatrix(1, 0), deviations, 0};
  std::vector<gp::RateSample> samples;
  for (const DeviceProbe& probe : timed)
    samples.push_back({cost_terms(probe, probe.latency_ms), std::log(probe.seconds)});
  return gp::fit_rates(samples, {deviations}, false, runner).model;
}

}  // namespace

std::vector<gp::RateTerm> terms_of(const DeviceProbe& probe) {
  return model::terms_of(model::describe_operators(*probe.graph), model::TimedAs::network, true);
}

DeviceProbe ProbePool::make(std::uint64_t number) const {
  const measure::Probe probe = measure::make_probe(number);
  const Path file = folder_.path() / fmt::format("probe{}.onnx", number);
  std::ofstream(file, std::ios::binary) << probe.onnx;
  return {number, probe.kind, std::make_shared<graph::Graph>(graph::read_graph(file))};
}

DeviceProbes ProbePool::choose(const DeviceProbes& timed, const gp::RateModel& rates,
                               const std::set<std::string>& refused, int count) {
  DeviceProbes candidates(static_cast<std::size_t>(std::max(count * candidates_per_pick, 120)));
  // A number has few enough digits to survive a spreadsheet.
  const std::uint64_t first = mix_seed(mix_seed(seed_, timed.size()), rounds_++) % 1'000'000'000'000;
  parallel_for(candidates.size(), runner_.threads, [&](std::size_t at) { candidates[at] = make(first + at); });
  std::erase_if(candidates, [&](const DeviceProbe& probe) {
    return refused.contains(probe.kind) || probe.graph->macs() > most_probe_macs ||
           probe.graph->weight_bytes + probe.graph->peak_memory_bytes() > most_probe_bytes;
  });

  const gp::RateModel cost_model = fit_costs(timed, runner_);
  std::vector<std::vector<gp::RateTerm>> terms(timed.size() + candidates.size());
  std::vector<double> costs(terms.size());
  parallel_for(terms.size(), runner_.threads, [&](std::size_t at) {
    const DeviceProbe& probe = at < timed.size() ? timed[at] : candidates[at - timed.size()];
    terms[at] = terms_of(probe);
    double latency_ms = 0;
    for (const gp::RateTerm& term : terms[at]) latency_ms += rates.time_of(term);
    costs[at] = overhead_s_ + std::exp(cost_model.predict(cost_terms(probe, latency_ms)).mean);
  });
  DeviceProbes chosen;
  for (const std::size_t at : model::most_informative_networks(
           rates, terms, timed.size(), std::min(count, static_cast<int>(candidates.size())), costs))
    chosen.push_back(candidates[at - timed.size()]);
  return chosen;
}

}  // namespace archcast::api
