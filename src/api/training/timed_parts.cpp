#include "api/training/timed_parts.hpp"

#include <set>
#include "data/network_rows.hpp"
#include "data/operator_timings.hpp"

namespace archcast::api {

void add_operator_timings(data::Dataset& dataset, data::Database database, const Runner& runner) {
  dataset.operators = data::parse_operator_timings(std::exchange(database.operators, {}), runner);
  if (database.layers.empty() && !database.networks.empty()) {
    runner.warn(
        "{}: a whole network's time is learned from only with its ONNX file or a table of its layers, and this has "
        "neither ({})",
        database.networks.place(0), count_of(database.networks.rows(), "such row"));
    database.networks = {};
  }
  std::ranges::move(data::operator_timings_of(data::Profile(std::move(database))),
                    std::back_inserter(dataset.operators));

  std::set<std::uint64_t> fingerprints;
  std::set<std::string> names;
  for (const std::size_t row : dataset.split.rows(data::Part::test)) {
    fingerprints.insert(dataset.subjects[row].architecture.graph->fingerprint());
    names.insert(data::network_name(dataset.subjects[row].architecture.graph->file));
  }
  std::map<const graph::Graph*, bool> held_out;
  for (data::OperatorTiming& timing : dataset.operators) {
    const graph::Graph& graph = *timing.group.graph;
    const auto [entry, added] = held_out.try_emplace(&graph);
    if (added)
      entry->second = graph.file.empty() ? names.contains(timing.network) : fingerprints.contains(graph.fingerprint());
    if (entry->second) timing.part = data::Part::test;
  }
}

}  // namespace archcast::api
