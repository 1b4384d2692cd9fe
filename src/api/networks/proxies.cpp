#include "api/networks/proxies.hpp"

#include "api/backend.hpp"
#include "api/result_columns.hpp"
#include "core/error.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "graph/onnx_files.hpp"
#include "space/built_graphs.hpp"

namespace archcast::api {
namespace {

neural::ProxyScores score_network(const space::Space& space, const space::Architecture& architecture,
                                  std::uint64_t seed, const Runner& runner) {
  const TemporaryFolder scratch;
  const Path file = scratch.path() / "network.onnx";
  graph::Graph graph =
      space.writes_networks() ? space.write_network(architecture, file, runner) : *space.graph_of(architecture);
  if (graph.layers.empty() && !graph.has_weights) {
    write_file(file, graph::complete_onnx(graph, seed));
    graph.file = file;
  }
  return require_backend("zero-cost scores").score_proxies(graph, seed, runner);
}

}  // namespace

data::Frame measure_proxies(const Selection& selection, const io::ModelInputs& inputs, std::uint64_t seed) {
  require_backend("zero-cost scores");
  const Runner& runner = selection.runner;
  data::Database listed = read_selection(selection, {.inputs = inputs, .networks_first = true, .needs_labels = false});
  const space::SpacePtr space = choose_space(selection, listed);
  if (space->has_points()) space->check_builds_graphs();

  data::Frame table = std::move(listed.labels);
  std::vector<space::Architecture> architectures;
  if (table.empty() || selection.count > 0) {
    architectures = choose_architectures(selection, *space, seed, inputs);
    table = table_of(*space, architectures, {});
  } else {
    std::vector<data::Subject> subjects = data::parse_subjects(table, *space, runner);
    data::fill_unstated(subjects, data::usual_numbers(subjects, *space));
    architectures = data::architectures_of(subjects);
    for (std::size_t row = 0; row < table.rows() && !space->has_points(); ++row)
      table.set(row, table.require("arch"), data::path_from(selection.out, architectures[row].graph->file));
  }

  std::map<space::Architecture, std::optional<neural::ProxyScores>> scores;
  std::vector<Cells> columns(neural::proxy_names.size());
  std::string last_error;
  Progress progress(runner, "scoring networks", architectures.size());
  for (std::size_t row = 0; row < architectures.size(); ++row) {
    runner.throw_if_cancelled();
    const auto [entry, is_new] = scores.try_emplace(architectures[row]);
    const auto score = [&, &result = entry->second] {
      result = score_network(*space, architectures[row], seed, runner);
    };
    if (const auto failure = is_new ? space::failure_of(score, runner) : std::nullopt) {
      last_error = fmt::format("{} has no scores: {}", table.place(row), *failure);
      runner.warn("{}", last_error);
    }
    for (std::size_t at = 0; at < columns.size(); ++at)
      columns[at].push_back(Value::rounded(entry->second ? entry->second.value()[at] : unmeasured, 7));
    progress.advance();
  }
  if (std::ranges::all_of(columns.front(), &Value::blank)) throw UserError(last_error);
  for (std::size_t at = 0; at < columns.size(); ++at) table.set_column(neural::proxy_names[at], std::move(columns[at]));
  return table;
}

}  // namespace archcast::api
