#include "eval/baselines.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gp/ridge.hpp"

namespace archcast::eval {
namespace {

/// These baselines have few weights, so more rows would only take time and memory.
constexpr std::size_t most_baseline_rows = 50'000;

gp::Ridge fit_baseline(const BaselineRows& learned, Indices rows, bool logarithmic) {
  if (rows.size() > most_baseline_rows) {
    Rng(0).shuffle(rows);
    rows.resize(most_baseline_rows);
  }
  std::vector<double> inputs;
  std::vector<double> targets;
  for (const std::size_t row : rows) {
    std::ranges::copy(learned.inputs(row), std::back_inserter(inputs));
    targets.push_back(logarithmic ? std::log(std::max(learned.labels[row], 1e-9)) : learned.labels[row]);
  }
  return gp::RidgeDesign(inputs, rows.size()).fit(targets);
}

struct LayerTotals {
  graph::Costs costs;
  double outputs = 0;

  explicit LayerTotals(const data::Measurement& row) {
    for (const graph::Layer& layer : row.layers) {
      costs += layer;
      outputs += layer.outputs();
    }
  }
};

}  // namespace

std::vector<double> predict_baseline(const BaselineRows& learned, const BaselineRows& wanted, bool logarithmic) {
  // No group stands for all rows.
  using Group = std::optional<std::string>;
  std::map<Group, Indices> members;
  for (std::size_t row = 0; row < learned.groups.size(); ++row) {
    members[learned.groups[row]].push_back(row);
    members[std::nullopt].push_back(row);
  }

  std::map<Group, gp::Ridge> models;
  std::vector<double> predicted;
  for (std::size_t row = 0; row < wanted.groups.size(); ++row) {
    const Group group = members.contains(wanted.groups[row]) ? Group(wanted.groups[row]) : std::nullopt;
    if (members[group].size() < 2) return {};
    if (!models.contains(group)) models[group] = fit_baseline(learned, members[group], logarithmic);
    const double value = models[group].predict(wanted.inputs(row));
    predicted.push_back(logarithmic ? std::exp(value) : value);
  }
  return predicted;
}

std::map<std::string, std::function<std::vector<double>(const data::Subject&)>> architecture_baselines(
    const space::Space& space, bool counts_classes) {
  std::map<std::string, std::function<std::vector<double>(const data::Subject&)>> baselines;
  if (!space.has_points()) {
    baselines["macs"] = [](const data::Subject& subject) {
      return std::vector{std::log1p(subject.architecture.graph->macs())};
    };
    baselines["costs"] = [](const data::Subject& subject) {
      const graph::Graph& network = *subject.architecture.graph;
      return std::vector{std::log1p(network.macs()), std::log1p(network.traffic_bytes()),
                         std::log1p(network.parameters)};
    };
    return baselines;
  }
  baselines["ridge"] = [&space](const data::Subject& subject) {
    std::vector<float> nodes(space.nodes() * space.operations());
    space.encode(subject.architecture.choices, nodes.data());
    std::vector<double> inputs(nodes.begin(), nodes.end());
    for (std::size_t index = 0; index < space.numbers().size(); ++index) {
      const double number = subject.architecture.numbers[index];
      inputs.push_back(space.numbers()[index].logarithmic ? std::log(number) : number);
    }
    return inputs;
  };
  if (!space.has_layers() && !space.is_timed_by_graphs()) return baselines;

  const auto log_macs = [&space](const data::Subject& subject) {
    return std::log(std::max(space.graph_of(subject.architecture)->macs(), 1.0));
  };
  baselines["macs"] = [log_macs](const data::Subject& subject) { return std::vector{log_macs(subject)}; };
  if (!counts_classes) return baselines;

  baselines["classes_macs"] = [log_macs](const data::Subject& subject) {
    const double size = log_macs(subject);
    const double classes = std::log(1.0 + std::ranges::count(subject.context.classes, ' '));
    return std::vector{size, classes, size * classes};
  };
  return baselines;
}

std::map<std::string, std::function<std::vector<double>(const data::Measurement&)>> layer_baselines() {
  const auto macs = [](const data::Measurement& row) {
    const LayerTotals totals(row);
    return std::vector{std::log(totals.costs.macs + totals.outputs)};
  };
  const auto all_costs = [](const data::Measurement& row) {
    const auto [costs, outputs] = LayerTotals(row);
    std::vector<double> inputs(graph::op_names.size());
    for (const graph::Layer& layer : row.layers) inputs[static_cast<int>(layer.op)] += 1.0 / row.layers.size();
    for (const double size :
         {costs.macs, costs.parameters, costs.traffic, costs.depthwise_macs, outputs, 1.0 * row.layers.size()})
      inputs.push_back(std::log1p(size));
    return inputs;
  };
  return {{"macs", macs}, {"ridge", all_costs}};
}

}  // namespace archcast::eval
