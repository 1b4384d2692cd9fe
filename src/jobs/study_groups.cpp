#include "jobs/study_groups.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "data/layer_features.hpp"

namespace archcast {
namespace {

constexpr std::size_t fewest_to_train = 10;
constexpr std::size_t fewest_to_test = 3;

/// Sizes in bytes may be zero.
double log_offset(const LabelSpec& label) { return label.name.ends_with("_bytes") ? 1 : 0; }

std::vector<NamedValue> layer_features(const Layer& layer, bool costs) {
  auto features = describe_layer(layer, costs);
  for (auto& [name, value] : features) {
    if (costs && name != "padding" && name != "bias")
      std::tie(name, value) = std::pair("log_" + name, std::log(std::max(value, 1.0)));
  }
  std::ranges::copy(layer_flags(layer), std::back_inserter(features));
  return features;
}

std::vector<NamedValue> architecture_features(const Space& space, const Architecture& architecture, bool costs) {
  std::vector<NamedValue> features{{"resolution", 1.0 * architecture.resolution}};
  for (int at = 0; at < space.nodes() * space.operations(); ++at)
    features.push_back({fmt::format("node{}_op{}", at / space.operations(), at % space.operations()),
                        architecture.ops[at / space.operations()] == at % space.operations() ? 1.0 : 0.0});
  if (!costs || !space.has_layers()) return features;
  const Costs sums = space.layer_graph(architecture).costs();
  features.insert(features.end(), {{"log_macs", std::log(sums.macs)},
                                   {"log_params", std::log(sums.parameters)},
                                   {"log_traffic", std::log(sums.traffic)}});
  return features;
}

/// In equal ratios, as errors fall with a power of the size.
std::vector<std::size_t> training_sizes(const StudyConfig& config, std::size_t most) {
  std::set<std::size_t> sizes;
  for (const int size : config.sizes) sizes.insert(std::min<std::size_t>(size, most));
  for (int step = 0; config.sizes.empty() && step < config.size_count; ++step)
    sizes.insert(
        std::lround(most * std::pow(1.0 * fewest_to_train / most, step / std::max(1.0, config.size_count - 1.0))));
  return {sizes.begin(), sizes.end()};
}

/// `rows` are the distinct layers or architectures with their labels. `describe` gives the features of one.
template <typename Item, typename Describe>
void add_group(StudyGroup group, std::vector<std::pair<Item, double>> rows, std::vector<Item> StudyGroup::* items,
               const Describe& describe, const StudyConfig& config, StudyData& data) {
  const auto test = static_cast<std::size_t>(config.test < 1 ? std::lround(config.test * rows.size()) : config.test);
  if (test < fewest_to_test || rows.size() < test + fewest_to_train) {
    data.skipped.push_back(fmt::format("{}: too few rows ({} distinct)", group.title(), rows.size()));
    return;
  }
  Rng(config.run.seed).shuffle(rows);
  group.training_rows = rows.size() - test;
  group.sizes = training_sizes(config, group.training_rows);
  std::vector<std::vector<NamedValue>> described;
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
  group.logarithmic = config.costs && group.label.transform == Transform::log;
  data.groups.push_back(std::move(group));
}

void add_layer_groups(const StudyConfig& config, StudyData& data) {
  const Table table = read_sources(config.run.layers, config.run.read).layers;
  if (table.empty())
    fail("{}: it has no layers; a table of architectures belongs in data.table", config.run.layers.front().string());
  std::map<std::tuple<std::string, std::string, std::size_t>, std::map<Layer, std::vector<double>>> groups;
  std::set<std::string> workloads;
  for (const Measurement& row : parse_measurements(table, Level::layer)) {
    const std::string& workload = *workloads.insert(workload_of(row.layers.front())).first;
    if (!config.workloads.empty() && !position(config.workloads, workload)) continue;
    for (std::size_t label = 0; label < profile_labels.size(); ++label) {
      const bool wanted = config.run.labels.empty() ||
                          std::ranges::count(config.run.labels, profile_labels[label], &LabelSpec::name) > 0;
      if (wanted && !std::isnan(row.values[label]))
        groups[{row.device(), workload, label}][row.layers.front()].push_back(row.values[label]);
    }
  }
  for (const std::string& name : config.workloads) {
    if (!workloads.contains(name))
      fail("study.workloads names {}, and {} has {}", excerpt(name), table.name(),
           listing({workloads.begin(), workloads.end()}, "and"));
  }
  for (const auto& [key, repeats] : groups) {
    std::vector<std::pair<Layer, double>> rows;
    for (const auto& [layer, values] : repeats) rows.emplace_back(layer, mean(values));
    const LabelSpec label{std::string(profile_labels[std::get<2>(key)]), Context::hardware, Transform::log,
                          Better::lower};
    add_group(
        {std::get<0>(key), std::get<1>(key), label}, rows, &StudyGroup::layers,
        [&](const Layer& layer) { return layer_features(layer, config.costs); }, config, data);
  }
}

void add_architecture_groups(const StudyConfig& config, StudyData& data) {
  const SpacePtr space = make_space(config.run.space);
  LabelTable table(read_label_table(config.run.table, config.run.space, config.run.read), *space, config.run.labels);
  fill_resolutions(table.subjects, usual_resolution(table.subjects, *space));
  for (std::size_t label = 0; label < table.labels.size(); ++label) {
    for (const auto& [context, observations] : table.observations(label, table.all_rows())) {
      std::vector<std::pair<Architecture, double>> rows;
      for (const Observation& observation : observations)
        rows.emplace_back(table.subjects[observation.row].architecture, observation.value);
      add_group(
          {context, space->name(), table.labels[label]}, rows, &StudyGroup::architectures,
          [&](const Architecture& architecture) { return architecture_features(*space, architecture, config.costs); },
          config, data);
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
    if (row < size) data.targets.push_back(logarithmic ? std::log(values[row] + log_offset(label)) : values[row]);
    if (row < size || row >= training_rows)
      std::ranges::copy(features[row], std::back_inserter(row < size ? data.inputs : data.queries));
  }
  data.scale_robustly();
  return data;
}

double StudyGroup::restore(double predicted) const {
  return logarithmic ? std::exp(std::min(predicted, 80.0)) - log_offset(label) : predicted;
}

StudyData gather_study(const StudyConfig& config) {
  StudyData data;
  if (!config.run.layers.empty()) add_layer_groups(config, data);
  if (!config.run.table.empty()) add_architecture_groups(config, data);
  return data;
}

}  // namespace archcast
