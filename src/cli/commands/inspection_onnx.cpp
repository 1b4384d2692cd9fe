#include "cli/commands/inspection_onnx.hpp"

#include <set>

#include "cli/console.hpp"
#include "report/page.hpp"

namespace archcast::cli {
namespace {

/// JSON would write a large double with an exponent.
Json whole_number(double value) { return value < 9e18 ? Json(std::llround(value)) : Json(value); }

Json describe_network(const graph::Graph& network) {
  const auto shapes = [&](const std::vector<int>& ids) {
    Json by_name = Json::object();
    for (const int id : ids) by_name[network.tensors[id].name] = network.tensors[id].shape;
    return by_name;
  };
  Json output_types = Json::object();
  for (const int id : network.outputs) {
    const graph::Tensor& output = network.tensors[id];
    output_types[output.name] =
        graph::size_of(output.data_type) > 0 ? std::string(graph::name_of(output.data_type)) : output.type.name();
  }
  std::map<std::string, int> counts;
  for (const graph::Operator& op : network.operators) ++counts[op.type];
  return {{"file", network.file.string()},
          {"macs", whole_number(network.macs())},
          {"params", whole_number(network.parameters)},
          {"weight_bytes", whole_number(network.weight_bytes)},
          {"traffic_bytes", whole_number(network.traffic_bytes())},
          {"peak_memory_bytes", whole_number(network.peak_memory_bytes())},
          {"has_weights", network.has_weights},
          {"inputs", shapes(network.inputs)},
          {"outputs", shapes(network.outputs)},
          {"output_types", output_types},
          {"input_shape", graph::format_input_shapes(network.given_shapes)},
          {"deciding_inputs", network.deciding_inputs},
          {"nodes", network.operators.size()},
          {"operators", counts},
          {"unknown_operators", network.unknown_operators()}};
}

/// The inputs, outputs and operators of one model.
std::string details_in_words(const Json& model) {
  std::string text;
  for (const char* part : {"inputs", "outputs"}) {
    Strings tensors;
    for (const auto& [name, shape] : model[part].items())
      tensors.push_back(fmt::format("{} {}", name, graph::format_shape(shape.get<graph::Shape>())));
    constexpr std::size_t most_listed = 8;
    const std::size_t all = tensors.size();
    tensors.resize(std::min(all, most_listed));
    text += fmt::format("Its {}: {}{}\n", part, join(tensors, ", "),
                        all > most_listed ? fmt::format(" and {} more", all - most_listed) : "");
  }
  Strings operators;
  for (const auto& [type, count] : model["operators"].items())
    operators.push_back(fmt::format("{} {}", count.get<int>(), type));
  return text + fmt::format("Its operators: {}\n{}", join(operators, ", "),
                            model["has_weights"] == true ? "" : "Some or all of its weights are absent\n");
}

}  // namespace

void inspect_networks(const data::Dataset& dataset, Outcome& outcome) {
  report::Grid grid{{"", "M MACs", "M params", "traffic MB", "peak MB", "operators"}};
  std::set<const graph::Graph*> seen;
  std::string unknown;
  Json models = Json::array();
  // A table of points may have thousands of rows, and `predict` gives the costs of all.
  constexpr std::size_t most_points = 20;
  std::vector<space::Architecture> architectures = data::architectures_of(dataset.subjects);
  if (dataset.space->has_points()) architectures.resize(std::min(architectures.size(), most_points));
  const std::vector<bool> has_graph = dataset.space->prepare_graphs(architectures, console_runner());
  for (std::size_t row = 0; row < architectures.size(); ++row) {
    if (!has_graph[row]) continue;
    const graph::Graph& network = *(architectures[row].graph = dataset.space->graph_of(architectures[row]));
    if (!seen.insert(&network).second) continue;
    models.push_back(describe_network(network));
    if (network.kv_cache_bytes > 0) models.back()["kv_cache_bytes"] = whole_number(network.kv_cache_bytes);
    Strings& line =
        grid.emplace_back(Strings{(network.file.empty() ? dataset.place(row) : network.file.filename().string()) +
                                  (network.given_shapes.empty() || dataset.subjects.size() == 1
                                       ? ""
                                       : ' ' + graph::format_input_shapes(network.given_shapes))});
    for (const double cost : {network.macs(), network.parameters, network.traffic_bytes(), network.peak_memory_bytes()})
      line.push_back(report::figure(cost / 1e6));
    line.push_back(std::to_string(network.operators.size()));
    if (!network.deciding_inputs.empty())
      console_runner().warn("{}: its costs are guesses, since {}", network.file.string(), network.ask_for_values());
    if (!network.unknown_operators().empty())
      unknown += fmt::format("{}: archcast does not understand {}, so these figures may be too low\n",
                             network.file.string(), listing(network.unknown_operators(), "and"));
  }
  outcome.text += report::render_text(grid) + (models.size() == 1 ? details_in_words(models.front()) : "") + unknown;
  if (models.size() == 1) outcome.json.update(models.front());
  outcome.json.update(
      {{"space", dataset.space->name()}, {"rows", dataset.subjects.size()}, {"models", std::move(models)}});
}

void inspect_operators(const data::Frame& table, Outcome& outcome) {
  struct Total {
    std::size_t rows = 0;
    double ms = 0;
  };
  std::map<std::pair<std::string, std::string>, Total> totals;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Total& total = totals[{table.text(row, table.find("hardware")), table.text(row, table.find("operator"))}];
    ++total.rows;
    if (const double ms = table.number(row, table.find(data::latency_label)); !std::isnan(ms)) total.ms += ms;
  }
  report::Grid grid{{"", "rows", "sum of ms"}};
  Json& json = outcome.json["profile"] = {{"rows", table.rows()}};
  for (const auto& [key, total] : totals) {
    grid.push_back({key.first + ' ' + key.second, std::to_string(total.rows), report::figure(total.ms)});
    json["hardware"][key.first][key.second] = {{"rows", total.rows}, {"sum_ms", total.ms}};
  }
  outcome.text += fmt::format("{} of operators\n{}", count_of(table.rows(), "row"), report::render_text(grid));
}

}  // namespace archcast::cli
