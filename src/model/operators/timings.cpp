#include "model/operators/timings.hpp"

#include <algorithm>

#include "data/conditions.hpp"
#include "model/output.hpp"

namespace archcast::model {
namespace {

/// The hardware of whole networks that a part was timed on too, or else the part's own.
std::string hardware_for(const data::Context& part, const std::map<std::string, HardwareTimings>& known) {
  const data::Setup own = data::Setup::parse(part.hardware, part.conditions);
  Strings fitting;
  for (const auto& [hardware, timings] : known) {
    const data::Setup setup = data::Setup::parse(hardware, timings.conditions);
    if (setup.name == own.name && !setup.first_conflict(own)) fitting.push_back(hardware);
  }
  if (fitting.size() == 1) return fitting.front();
  return known.contains(part.hardware) ? fmt::format("{}/{}", part.hardware, part.conditions) : part.hardware;
}

void add_parts(const data::Dataset& dataset, std::map<std::string, HardwareTimings>& all) {
  const std::map<std::string, HardwareTimings> of_networks = [&] {
    std::map<std::string, HardwareTimings> names;
    for (const auto& [hardware, timings] : all) names[hardware].conditions = timings.conditions;
    return names;
  }();
  std::map<const graph::Network*, std::vector<OperatorTraits>> described;
  std::map<std::tuple<std::string, std::string, std::vector<OperatorTraits>>, std::vector<double>> repeats;
  for (const data::OperatorTiming& part : dataset.operators) {
    if (part.part == data::Part::test || part.part == data::Part::unused) continue;
    const auto [entry, added] = described.try_emplace(part.group.network.get());
    if (added) entry->second = describe_operators(*part.group.network);
    std::vector<OperatorTraits> operators;
    for (const int at : part.group.operators) operators.push_back(entry->second[at]);

    const std::string hardware = hardware_for(part.context, of_networks);
    if (!all.contains(hardware)) all[hardware].conditions = part.context.conditions;
    auto& times = repeats[{hardware, part.network, operators}];
    times.push_back(part.latency_ms);
    if (times.size() == 1)
      all[hardware].timed.push_back(
          {std::move(operators), 0, part.profiled ? TimedAs::kernel : TimedAs::layer, part.network});
  }
  for (auto& [hardware, timings] : all) {
    for (HardwareTimings::Timed& timed : timings.timed) {
      if (timed.timed_as == TimedAs::network) continue;
      const std::vector<double>& times = repeats.at({hardware, timed.network, timed.operators});
      timed.latency_ms = mean(times);
      timed.count = times.size();
    }
  }
}

}  // namespace

std::map<std::string, HardwareTimings> gather_timings(const data::Dataset& dataset) {
  std::map<std::string, HardwareTimings> all;
  if (const auto label = dataset.find_label(data::latency_label)) {
    for (const auto& [hardware, observations] : dataset.observations(*label, dataset.split.learned())) {
      HardwareTimings& timings = all[hardware];
      timings.conditions = dataset.subjects[observations.front().row].context.conditions;
      for (const data::Observation& observation : observations) {
        const graph::Network& network = *dataset.subjects[observation.row].architecture.network;
        timings.timed.push_back({describe_operators(network), observation.value, TimedAs::network,
                                 network.file.stem().string(), observation.row});
      }
    }
  }
  add_parts(dataset, all);
  return all;
}

void check_enough(const std::map<std::string, HardwareTimings>& timings, std::size_t fewest,
                  const std::string& source) {
  if (timings.empty()) fail("{}: no row has a {} to learn from", source, data::latency_label);
  for (const auto& [hardware, own] : timings) {
    if (own.timed.size() < fewest)
      fail("{}: too few rows: {} has {} to learn from once the test rows are set aside, and needs {}", source,
           Output{data::latency_label, hardware}.title(), count_of(own.timed.size(), "distinct timing"), fewest);
  }
}

}  // namespace archcast::model
