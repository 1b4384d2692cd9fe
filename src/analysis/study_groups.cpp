#include "analysis/study_groups.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "data/layer_features.hpp"
#include "eval/evaluation.hpp"
#include "model/routing.hpp"

namespace archcast::analysis {
namespace {

constexpr std::size_t fewest_to_train = 10;
constexpr std::size_t fewest_to_test = 3;

std::vector<data::NamedValue> layer_features(const graph::Layer& layer, bool costs) {
  auto features = data::describe_layer(layer, costs);
  for (auto& [name, value] : features) {
    if (costs && name != "padding" && name != "bias")
      std::tie(name, value) = std::pair("log_" + name, std::log(std::max(value, 1.0)));
  }
  std::ranges::copy(data::layer_flags(layer), std::back_inserter(features));
  return features;
}

std::vector<data::NamedValue> architecture_features(const space::Space& space, const space::Architecture& architecture,
                                                    bool costs) {
  std::vector<data::NamedValue> features;
  for (std::size_t index = 0; index < space.numbers().size(); ++index)
    features.push_back({space.numbers()[index].name, architecture.numbers[index]});
  for (int at = 0; at < space.nodes() * space.operations(); ++at)
    features.push_back({fmt::format("node{}_op{}", at / space.operations(), at % space.operations()),
                        architecture.choices[at / space.operations()] == at % space.operations() ? 1.0 : 0.0});
  if (!costs || !space.has_layers()) return features;
  const graph::Costs sums = space.build_graph(architecture).layer_costs();
  features.insert(features.end(), {{"log_macs", std::log(sums.macs)},
                                   {"log_params", std::log(sums.parameters)},
                                   {"log_traffic", std::log(sums.traffic)}});
  return features;
}

/// In equal ratios, as errors fall with a power of the size.
std::vector<std::size_t> training_sizes(const StudyPlan& plan, std::size_t most) {
  std::set<std::size_t> sizes;
  for (const int size : plan.sizes) sizes.insert(std::min<std::size_t>(size, most));
  for (int step = 0; plan.sizes.empty() && step < plan.size_count; ++step)
    sizes.insert(
        std::lround(most * std::pow(1.0 * fewest_to_train / most, step / std::max(1.0, plan.size_count - 1.0))));
  return {sizes.begin(), sizes.end()};
}

/// `rows` are the distinct layers or architectures with their labels. `describe` gives the features of one.
template <typename Item, typename Describe>
void add_group(StudyGroup group, std::vector<std::pair<Item, double>> rows, std::vector<Item> StudyGroup::* items,
               const Describe& describe, const StudyPlan& plan, StudyData& data) {
  const auto test = static_cast<std::size_t>(plan.test < 1 ? std::lround(plan.test * rows.size()) : plan.test);
  if (test < fewest_to_test || rows.size() < test + fewest_to_train) {
    data.skipped.push_back(fmt::format("{}: too few rows ({} distinct)", group.title(), rows.size()));
    return;
  }
  Rng(plan.seed).shuffle(rows);
  group.training_rows = rows.size() - test;
  group.sizes = training_sizes(plan, group.training_rows);
  std::vector<std::vector<data::NamedValue>> described;
  for (const auto& [item, value] : rows) {
    (group.*items).push_back(item);
    group.values.push_back(value);
    described.push_back(describe(item));
  }
  if (std::ranges::min(group.values) == std::ranges::max(group.values)) {
    data.skipped.push_back(fmt::format("{}: it is {} in every row", group.title(), group.values.front()));
    return;
  }
  group.features.resize(rows.size());
  for (std::size_t column = 0; column < described.front().size(); ++column) {
    const auto same = [&](const auto& row) { return row[column].value == described.front()[column].value; };
    if (std::ranges::all_of(std::span(described).first(group.training_rows), same)) continue;
    group.feature_names.push_back(described.front()[column].name);
    for (std::size_t row = 0; row < rows.size(); ++row) group.features[row].push_back(described[row][column].value);
  }
  group.logarithmic = plan.costs && group.label.transform == data::Transform::log;
  data.groups.push_back(std::move(group));
}

void add_layer_groups(const data::Dataset& dataset, const Strings& labels, const StudyPlan& plan, StudyData& data) {
  std::map<std::tuple<std::string, std::string, std::size_t>, std::map<graph::Layer, std::vector<double>>> groups;
  std::set<std::string> workloads;
  for (const data::Measurement& row : dataset.measurements) {
    const std::string& workload = *workloads.insert(data::workload_of(row.layers.front())).first;
    if (!plan.workloads.empty() && !position(plan.workloads, workload)) continue;
    for (std::size_t label = 0; label < data::profile_labels.size(); ++label) {
      const bool wanted = labels.empty() || position(labels, data::profile_labels[label]);
      if (wanted && !std::isnan(row.values[label]))
        groups[{row.device(), workload, label}][row.layers.front()].push_back(row.values[label]);
    }
  }
  for (const std::string& name : plan.workloads) {
    if (!workloads.contains(name))
      fail("study.workloads names {}, and {} has {}", excerpt(name), dataset.name,
           listing({workloads.begin(), workloads.end()}, "and"));
  }
  for (const auto& [key, repeats] : groups) {
    const auto& [hardware, workload, slot] = key;
    std::vector<std::pair<graph::Layer, double>> rows;
    for (const auto& [layer, values] : repeats) rows.emplace_back(layer, mean(values));

    add_group(
        {hardware, workload, model::layer_label(std::string(data::profile_labels[slot]))}, rows, &StudyGroup::layers,
        [&](const graph::Layer& layer) { return layer_features(layer, plan.costs); }, plan, data);
  }
}

void add_architecture_groups(const data::Dataset& dataset, const StudyPlan& plan, StudyData& data) {
  const space::SpacePtr& space = dataset.space;
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    for (const auto& [context, observations] : dataset.observations(label, dataset.all_rows())) {
      std::vector<std::pair<space::Architecture, double>> rows;
      for (const data::Observation& observation : observations)
        rows.emplace_back(dataset.subjects[observation.row].architecture, observation.value);
      add_group(
          {context, space->name(), dataset.labels[label]}, rows, &StudyGroup::architectures,
          [&](const space::Architecture& architecture) {
            return architecture_features(*space, architecture, plan.costs);
          },
          plan, data);
    }
  }
}

}  // namespace

std::string StudyGroup::title() const {
  return fmt::format("{} of {}{}", label.name, workload, context.empty() ? "" : " on " + context);
}

Regression StudyGroup::regression(std::size_t size, std::uint64_t seed) const {
  Regression data{.columns = feature_names.size(), .seed = seed};
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (row < size)
      data.targets.push_back(logarithmic ? std::log(values[row] + data::log_offset(label.name)) : values[row]);
    if (row < size || row >= training_rows)
      std::ranges::copy(features[row], std::back_inserter(row < size ? data.inputs : data.queries));
  }
  analysis::scale_robustly(data);
  return data;
}

double StudyGroup::restore(double predicted) const {
  return logarithmic ? std::exp(std::min(predicted, 80.0)) - data::log_offset(label.name) : predicted;
}

StudyData gather_study(const data::Dataset& dataset, const Strings& layer_labels, const StudyPlan& plan) {
  StudyData data;
  if (!dataset.measurements.empty()) add_layer_groups(dataset, layer_labels, plan, data);
  add_architecture_groups(dataset, plan, data);
  return data;
}

std::vector<double> predict_by_archcast(const StudyGroup& group, std::size_t size, const space::SpacePtr& space,
                                        model::FitOptions options, const model::Networks& networks,
                                        const Runner& runner) {
  const auto most_steps = static_cast<int>(std::min<std::size_t>(300 + (2 * size), 1'000'000));
  for (model::LoopOptions* loop : {&options.layers.loop, &options.predictor.loop})
    loop->steps = std::min(loop->steps, most_steps);
  options.latency = model::LatencyModel::automatic;
  options.layer_labels = {group.label.name};
  options.batches.clear();

  const auto layer_row = [&](std::size_t row) {
    data::Measurement result{.layers = {group.layers[row]}};
    result.values.fill(unmeasured);
    result.values[std::ranges::find(data::profile_labels, group.label.name) - data::profile_labels.begin()] =
        group.values[row];
    return result;
  };
  const bool of_layers = !group.layers.empty();
  data::Dataset dataset{.space = space};
  if (!of_layers)
    dataset = {
        .space = space, .labels = {group.label}, .values = {{group.values.begin(), group.values.begin() + size}}};
  for (std::size_t row = 0; row < size; ++row) {
    if (of_layers) {
      dataset.measurements.push_back(layer_row(row));
    } else {
      dataset.subjects.push_back({group.architectures[row]});
    }
    (of_layers ? dataset.measurement_split : dataset.split)
        .parts.push_back(row % 8 == 7 ? data::Part::valid : data::Part::train);
  }
  model::Journal none;
  const model::Predictor predictor = model::fit(dataset, options, networks, runner, none);

  // Held-out rows are expected to lie outside a few training rows, so they get no warnings.
  const Runner silent{runner.device, runner.threads};
  std::vector<data::Measurement> layers;
  for (std::size_t row = group.training_rows; row < group.layers.size(); ++row) layers.push_back(layer_row(row));
  const model::Predictions predictions =
      of_layers
          ? predictor.predict(layers, options.layer_labels, silent)
          : predictor.predict(std::span(group.architectures).subspan(group.training_rows), data::Context(), silent);
  std::vector<double> values;
  for (const data::Estimate& estimate : predictions.estimates.front()) values.push_back(estimate.value);
  return values;
}

}  // namespace archcast::analysis
