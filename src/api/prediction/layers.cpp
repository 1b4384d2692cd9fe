#include "api/prediction/layers.hpp"

#include <set>

#include "core/error.hpp"
#include "data/layer_table.hpp"
#include "model/routing.hpp"

namespace archcast::api {
namespace {

/// Adds the labels' columns to the result's table, which has a row for each of `rows`, and returns the first label's
/// estimates.
data::Estimates add_predictions(PredictedTable& result, const model::Predictor& predictor, const Strings& labels,
                                std::vector<data::Measurement> rows, const PredictOptions& options) {
  for (data::Measurement& row : rows) row.choose_hardware(options.context.hardware);
  const model::Predictions predictions = predictor.predict(rows, labels, options.runner, result.table.places());
  result.add(predictions);

  Cells outside;
  for (const data::Estimate& estimate : predictions.estimates.front()) outside.emplace_back(estimate.outside ? 1 : 0);
  result.table.set_column("outside", std::move(outside));
  return predictions.estimates.front();
}

}  // namespace

PredictedTable predict_parts(const model::Predictor& predictor, const data::Frame& table, data::Level level,
                             const PredictOptions& options) {
  PredictedTable result{table};
  add_predictions(result, predictor,
                  level == data::Level::layer ? predictor.layer_labels() : Strings{data::latency_label},
                  data::parse_measurements(table, level), options);
  return result;
}

PredictedTable predict_networks(const model::Predictor& predictor, const data::Frame& layers,
                                const PredictOptions& options) {
  auto rows = data::parse_measurements(layers, data::Level::layer);
  for (data::Measurement& row : rows) {
    if (layers.find("network") && row.network.empty())
      fail("{}: this layer belongs to no network", layers.place(row.row));
    if (!layers.find("network"))
      std::tie(row.network, row.position) = std::pair(Path(layers.source(row.row)).stem().string(), row.row);
  }
  const data::NetworkLayers listed(rows);
  const std::string& chosen = options.context.hardware;
  data::Frame result({"network", "hardware", "backend", "layers"}, layers.name());
  std::vector<data::Measurement> networks;
  std::set<std::pair<std::string, std::string>> seen;
  for (data::Measurement& row : rows) {
    if (!seen.emplace(row.network, chosen.empty() ? row.device() : "").second) continue;
    row.level = data::Level::network;
    row.layers = listed.of(row);
    result.add_row(
        {row.network, chosen.empty() ? row.hardware : chosen, chosen.empty() ? row.backend : "", row.layers.size()},
        layers.line(row.row));
    networks.push_back(row);
  }
  if (!layers.find("backend")) result.remove_column(result.require("backend"));
  PredictedTable predicted{std::move(result)};
  Cells sums;
  for (const data::Estimate& estimate : add_predictions(predicted, predictor, {data::latency_label}, networks, options))
    sums.emplace_back(estimate.layer_sum);
  predicted.table.set_column("layer_sum_ms", std::move(sums));
  return predicted;
}

PredictedTable predict_breakdown(const Run& run, const data::Frame& table, const std::vector<data::Subject>& subjects,
                                 const PredictOptions& options) {
  const model::Predictor& predictor = run.predictor;
  const space::Space& space = *predictor.space;
  if (predictor.layer_labels().empty())
    fail("{}: this run has no layer model; train one with configs/layers.yaml", run.name.string());
  model::Router router(predictor, options.runner);
  Strings headers{"network", "hardware", "position", "node"};
  headers.insert(headers.end(), data::layer_columns().begin(), data::layer_columns().end());
  data::Frame result(headers, table.name());
  std::vector<data::Measurement> rows;
  Indices ends;
  for (std::size_t at = 0; at < subjects.size(); ++at) {
    const space::Architecture& architecture = subjects[at].architecture;
    const model::Output& about = *with_place([&] { return table.place(at); },
                                             [&] {
                                               return &router.require(model::layer_label(data::latency_label),
                                                                      subjects[at].context, model::Input::layers);
                                             });
    const graph::Graph graph = space.build_graph(architecture);
    const auto& placed = graph.layers;
    const auto layers = graph::deployed_layers(graph, about.batch);
    for (std::size_t index = 0; index < layers.size(); ++index) {
      Cells cells{fmt::format("{}@{}", space.format(architecture.choices), space.resolution(architecture.numbers)),
                  about.context, index,
                  placed[index].node < 0 ? Value::blank_of(Value::Type::integer) : Value(placed[index].node)};
      std::ranges::move(data::layer_cells(layers[index]), std::back_inserter(cells));
      result.add_row(std::move(cells), table.line(at));
      rows.push_back({.layers = {layers[index]}, .hardware = about.context});
    }
    ends.push_back(rows.size());
  }
  PredictedTable predicted{std::move(result)};
  const auto estimates = add_predictions(predicted, predictor, predictor.layer_labels(), rows, options);
  Cells shares;
  for (const std::size_t end : ends) {
    double sum = 0;
    for (std::size_t at = shares.size(); at < end; ++at) sum += estimates[at].value;
    while (shares.size() < end) shares.emplace_back(estimates[shares.size()].value / sum);
  }
  predicted.table.set_column("share", std::move(shares));
  return predicted;
}

}  // namespace archcast::api
