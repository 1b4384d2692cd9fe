#include "model/operators/timings.hpp"

#include <algorithm>

#include "data/conditions.hpp"
#include "data/network_rows.hpp"
#include "graph/builder.hpp"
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
  struct Described {
    std::vector<OperatorTraits> operators;
    std::string identity;
  };
  std::map<const graph::Graph*, Described> described;
  std::map<std::tuple<std::string, std::string, std::vector<OperatorTraits>>, std::vector<double>> repeats;
  for (const data::OperatorTiming& part : dataset.operators) {
    if (part.part == data::Part::test || part.part == data::Part::unused) continue;
    const auto [entry, added] = described.try_emplace(part.group.graph.get());
    const graph::Graph& network = *part.group.graph;
    if (added)
      entry->second = {describe_operators(network),
                       network.file.empty() ? part.network : data::format_fingerprint(network)};
    const std::string& identity = entry->second.identity;
    std::vector<OperatorTraits> operators;
    for (const int at : part.group.operators) operators.push_back(entry->second.operators[at]);

    const std::string hardware = hardware_for(part.context, of_networks);
    if (!all.contains(hardware)) all[hardware].conditions = part.context.conditions;
    auto& times = repeats[{hardware, identity, operators}];
    times.push_back(part.latency_ms);
    if (times.size() == 1)
      all[hardware].timed.push_back({std::move(operators), 0, part.profiled ? TimedAs::kernel : TimedAs::layer,
                                     identity, data::family_of(part.network)});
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

/// A profile shows how a network's time is shared out, and its whole timing shows how much that time is. Scaling the
/// one to the other takes out the profiler's overhead, and any change in the machine's speed between the two.
void scale_profiles(std::vector<HardwareTimings::Timed>& timed) {
  struct Sums {
    double whole_ms = 0, parts_ms = 0;
    double operators = 0, profiled_operators = 0;
  };
  std::map<std::string, Sums> networks;
  for (const HardwareTimings::Timed& one : timed) {
    Sums& sums = networks[one.network];
    const bool whole = one.timed_as == TimedAs::network;
    (whole ? sums.whole_ms : sums.parts_ms) += one.count * one.latency_ms;
    (whole ? sums.operators : sums.profiled_operators) += one.count * static_cast<double>(one.operators.size());
  }
  for (HardwareTimings::Timed& one : timed) {
    const Sums& sums = networks[one.network];
    if (one.timed_as == TimedAs::network || sums.whole_ms == 0) continue;
    // A profile with gaps has no sum to compare, and a large difference is more likely a fault in one of the two.
    const double ratio = sums.whole_ms / sums.parts_ms;
    if (sums.profiled_operators > 0.9 * sums.operators && ratio > 0.4 && ratio < 2.5) one.latency_ms *= ratio;
  }
}

std::map<std::string, HardwareTimings> gather_lists(const data::Dataset& dataset, const Batches& batches) {
  const LayerExamples examples = collect_layer_examples(dataset, {data::latency_label}, batches);
  std::map<std::string, HardwareTimings> all;
  for (const LayerOutput& output : examples.outputs)
    all[output.context].lists = {output.batch, dataset.space->has_layers()};
  for (std::size_t at = 0; at < examples.examples.size(); ++at) {
    const LayerExamples::Example& example = examples.examples[at];
    const bool is_whole = example.level == data::Level::network;
    const std::string name = is_whole ? std::to_string(at) : "";
    const std::vector<OperatorTraits> operators = describe_operators(graph::graph_of(example.layers));
    for (const auto& [output, repeats] : example.values)
      all[examples.outputs[output].context].timed.push_back({operators, mean(repeats),
                                                             is_whole ? TimedAs::network : TimedAs::layer, name,
                                                             example.family.empty() ? name : example.family});
  }
  return all;
}

}  // namespace

bool is_energy(const data::Dataset& dataset, std::size_t label) {
  return dataset.labels[label].name.starts_with("energy") && dataset.labels[label].per == data::Per::hardware &&
         std::ranges::none_of(dataset.values[label], [](double value) { return value <= 0; });
}

std::map<std::string, HardwareTimings> gather_timings(const data::Dataset& dataset, const Batches& batches,
                                                      const std::string& label) {
  if (!dataset.space->is_timed_by_graphs()) return gather_lists(dataset, batches);
  std::map<std::string, HardwareTimings> all;
  if (const auto position = dataset.find_label(label)) {
    for (const auto& [hardware, observations] : dataset.observations(*position, dataset.split.learned())) {
      HardwareTimings& timings = all[hardware] = {label, dataset.subjects[observations.front().row].context.conditions};
      for (const data::Observation& observation : observations) {
        const graph::GraphPtr network = dataset.space->graph_of(dataset.subjects[observation.row].architecture);
        const std::string identity = data::format_fingerprint(*network);
        timings.timed.push_back({describe_operators(*network), observation.value, TimedAs::network, identity,
                                 network->file.empty() ? identity : data::family_of(data::network_name(network->file)),
                                 observation.row});
      }
    }
  }
  if (label != data::latency_label) return all;
  add_parts(dataset, all);
  for (auto& [hardware, timings] : all) scale_profiles(timings.timed);
  return all;
}

void check_enough(const std::map<std::string, HardwareTimings>& timings, std::size_t fewest, const std::string& source,
                  const std::string& label) {
  if (timings.empty()) fail("{}: no row has a {} to learn from", source, label);
  for (const auto& [hardware, own] : timings) {
    if (own.timed.size() < fewest)
      fail("{}: too few rows: {} has {} to learn from once the test rows are set aside, and needs {}", source,
           Output{label, hardware}.title(), count_of(own.timed.size(), "distinct timing"), fewest);
  }
}

}  // namespace archcast::model
