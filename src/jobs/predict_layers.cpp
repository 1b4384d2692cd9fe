#include "jobs/predict_layers.hpp"

#include <set>

#include "core/error.hpp"
#include "data/layer_table.hpp"
#include "jobs/layer_inference.hpp"

namespace archcast {
namespace {

/// Adds the labels' columns to `table`, which has a row for each of `rows`, and returns the first label's estimates.
std::vector<Estimate> add_predictions(Table& table, const LayerInference& inference, const Strings& labels,
                                      const std::vector<Measurement>& rows) {
  for (std::size_t at = 0; at < rows.size(); ++at) {
    with_place([&] { return table.place(at); }, [&] { return inference.output(labels.front(), rows[at]); });
  }
  std::vector<Estimate> first;
  for (const std::string& label : labels) {
    auto estimates = inference.predict(label, rows);
    add_estimates(table, label, estimates);
    if (first.empty()) first = std::move(estimates);
  }
  Strings outside;
  for (const Estimate& estimate : first) outside.emplace_back(estimate.outside ? "1" : "0");
  table.set_column("outside", std::move(outside));
  warn_of_outside(first, [&](std::size_t at) { return table.place(at); });
  return first;
}

}  // namespace

void add_estimates(Table& table, const std::string& label, const std::vector<Estimate>& estimates) {
  for (const auto& [ending, member] :
       {std::pair("_pred", &Estimate::value), {"_lo", &Estimate::low}, {"_hi", &Estimate::high}}) {
    Strings cells;
    for (const Estimate& estimate : estimates) cells.push_back(format_number(estimate.*member, 8));
    table.set_column(label + ending, std::move(cells));
  }
}

Table predict_parts(Predictor& predictor, const Table& table, Level level, const PredictOptions& options) {
  const LayerInference inference(predictor, options.run, options.context.hardware);
  Table result = table;
  add_predictions(result, inference, level == Level::layer ? inference.labels() : Strings{"latency_ms"},
                  parse_measurements(table, level));
  return result;
}

Table predict_networks(Predictor& predictor, const Table& layers, const PredictOptions& options) {
  const LayerInference inference(predictor, options.run, options.context.hardware);
  auto rows = parse_measurements(layers, Level::layer);
  for (Measurement& row : rows) {
    if (layers.find("network") && row.network.empty())
      fail("{}: this layer belongs to no network", layers.place(row.row));
    if (!layers.find("network"))
      std::tie(row.network, row.position) = std::pair(Path(layers.source(row.row)).stem().string(), row.row);
  }
  const NetworkLayers listed(rows);
  const std::string& chosen = options.context.hardware;
  Table result({"network", "hardware", "backend", "layers"}, layers.name());
  std::vector<Measurement> networks;
  std::set<std::pair<std::string, std::string>> seen;
  for (Measurement& row : rows) {
    if (!seen.emplace(row.network, chosen.empty() ? row.device() : "").second) continue;
    row.level = Level::network;
    row.layers = listed.of(row);
    result.add_row({row.network, chosen.empty() ? row.hardware : chosen, chosen.empty() ? row.backend : "",
                    std::to_string(row.layers.size())},
                   layers.line(row.row));
    networks.push_back(row);
  }
  if (!layers.find("backend")) result.remove_column(result.require("backend"));
  Strings sums;
  for (const Estimate& estimate : add_predictions(result, inference, {"latency_ms"}, networks))
    sums.push_back(format_number(estimate.sum, 8));
  result.set_column("layer_sum_ms", std::move(sums));
  return result;
}

Table predict_breakdown(Predictor& predictor, const Table& table, const std::vector<Subject>& subjects,
                        const PredictOptions& options) {
  const LayerInference inference(predictor, options.run, options.context.hardware);
  const Space& space = predictor.space();
  Strings headers{"network", "hardware", "position", "node"};
  headers.insert(headers.end(), layer_columns().begin(), layer_columns().end());
  Table result(headers, table.name());
  std::vector<Measurement> rows;
  Indices ends;
  for (std::size_t at = 0; at < subjects.size(); ++at) {
    const Architecture& architecture = subjects[at].architecture;
    const auto output = with_place([&] { return table.place(at); },
                                   [&] { return inference.output("latency_ms", {.hardware = subjects[at].hardware}); });
    if (!output) fail("{}: no latency was learned for this hardware", table.place(at));
    const LayerOutput& about = predictor.info().layer_outputs[*output];
    const LayerGraph graph = space.layer_graph(architecture);
    const auto placed = graph.layers();
    const auto layers = deployed_layers(graph, about.batch);
    for (std::size_t index = 0; index < layers.size(); ++index) {
      Strings cells{fmt::format("{}@{}", space.format(architecture.ops), architecture.resolution), about.context,
                    std::to_string(index), placed[index].node < 0 ? "" : std::to_string(placed[index].node)};
      std::ranges::move(layer_cells(layers[index]), std::back_inserter(cells));
      result.add_row(std::move(cells), table.line(at));
      rows.push_back({.layers = {layers[index]}, .hardware = about.context});
    }
    ends.push_back(rows.size());
  }
  const auto estimates = add_predictions(result, inference, inference.labels(), rows);
  Strings shares;
  for (const std::size_t end : ends) {
    double sum = 0;
    for (std::size_t at = shares.size(); at < end; ++at) sum += estimates[at].value;
    while (shares.size() < end) shares.push_back(format_number(estimates[shares.size()].value / sum, 6));
  }
  result.set_column("share", std::move(shares));
  return result;
}

}  // namespace archcast
