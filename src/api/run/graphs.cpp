#include "api/run/graphs.hpp"

#include <set>

#include "data/network_rows.hpp"
#include "graph/graph_file.hpp"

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
    const graph::Graph& network = *timing.group.graph;
    const auto [entry, added] = held_out.try_emplace(&network);
    if (added)
      entry->second =
          network.file.empty() ? names.contains(timing.network) : fingerprints.contains(network.fingerprint());
    if (entry->second) timing.part = data::Part::test;
  }
}

std::map<std::string, std::string> keep_graphs(data::Frame& table, const data::Dataset& dataset) {
  std::map<std::string, std::string> files;
  Strings names;
  for (const data::Subject& subject : dataset.subjects) {
    const space::Architecture& architecture = subject.architecture;
    names.push_back(
        fmt::format("{}/{}{}", graphs_folder, dataset.space->format(architecture.choices), graph::graph_file_ending));
    if (!files.contains(names.back())) files[names.back()] = graph::serialise_graph(*architecture.graph);
  }
  table.set_column(graph_column, std::move(names));
  return files;
}

void use_kept_graphs(data::Frame& split) {
  split.set_column("arch", split.cells(split.require(graph_column)));
  if (const auto shapes = split.find(data::input_shape_column)) split.remove_column(*shapes);
}

}  // namespace archcast::api
