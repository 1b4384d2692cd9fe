#include "model/layer_examples.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "data/network_rows.hpp"

namespace archcast::model {
namespace {

class LayerGatherer {
 public:
  LayerGatherer(const space::Space& space, const Batches& batches) : space_(space), batches_(batches) {}

  void add_measurements(const std::vector<data::Measurement>& rows, const data::Split& split, const Strings& labels) {
    std::map<std::string, std::set<std::string>> backends;
    for (const data::Measurement& row : rows) {
      if (!row.backend.empty()) backends[row.hardware].insert(row.backend);
    }
    for (const std::size_t at : split.learned()) {
      const data::Measurement& row = rows[at];
      // Only time adds up over layers, so the other labels are learned from single layers.
      for (std::size_t label = 0; label < (row.level == data::Level::layer ? data::profile_labels.size() : 1);
           ++label) {
        if (std::isnan(row.values[label]) || !position(labels, data::profile_labels[label])) continue;
        const int output =
            output_of(data::profile_labels[label], backends[row.hardware].size() > 1 ? row.device() : row.hardware);
        layouts_[output] = row.layers.front().layout;
        add({row.level,
             row.layers,
             row.resolution,
             {},
             split.parts[at] == data::Part::valid,
             {},
             data::family_of(row.network)},
            output, row.values[label]);
      }
    }
  }

  void add_architectures(const data::Dataset& dataset) {
    const auto label = dataset.find_label(data::latency_label);
    if (!label) return;
    for (const data::Part part : {data::Part::train, data::Part::valid}) {
      for (const auto& [hardware, observations] : dataset.observations(*label, dataset.split.rows(part))) {
        const int output = output_of(data::latency_label, hardware);
        for (const data::Observation& observation : observations) {
          const space::Architecture& architecture = dataset.subjects[observation.row].architecture;
          auto layers = graph::deployed_layers(space_.build_graph(architecture), result.outputs[output].batch);
          for (graph::Layer& layer : layers) layer.layout = layouts_[output];
          add({data::Level::network, std::move(layers), 0, architecture, part == data::Part::valid}, output,
              observation.value);
        }
      }
    }
  }

  LayerExamples result;

 private:
  int output_of(std::string_view label, const std::string& context) {
    const auto [entry, added] = outputs_.try_emplace({label, context}, result.outputs.size());
    const auto batch = batches_.find(batches_.contains(context) ? context : "");
    if (added) result.outputs.push_back({std::string(label), context, batch == batches_.end() ? 1 : batch->second});
    return entry->second;
  }

  void add(LayerExamples::Example example, int output, double value) {
    const auto [entry, added] = examples_.try_emplace(
        {example.level, example.valid, example.resolution, example.layers}, result.examples.size());
    if (added) result.examples.push_back(std::move(example));
    LayerExamples::Example& stored = result.examples[entry->second];
    if (!stored.values.contains(output)) ++result.outputs[output].rows[static_cast<int>(stored.level)];
    stored.values[output].push_back(value);
  }

  const space::Space& space_;
  const Batches& batches_;
  std::map<int, graph::Layout> layouts_;  ///< Architectures run in the layout of their hardware's layers.
  std::map<std::pair<std::string_view, std::string>, int> outputs_;
  std::map<std::tuple<data::Level, bool, int, std::vector<graph::Layer>>, std::size_t> examples_;
};

}  // namespace

LayerExamples collect_layer_examples(const data::Dataset& dataset, const Strings& labels, const Batches& batches) {
  LayerGatherer gatherer(*dataset.space, batches);
  const Strings usual(data::profile_labels.begin(), data::profile_labels.begin() + data::memory_slot + 1);
  gatherer.add_measurements(dataset.measurements, dataset.measurement_split, labels.empty() ? usual : labels);
  gatherer.add_architectures(dataset);
  return std::move(gatherer.result);
}

LayerExamples gather_layer_examples(const data::Dataset& dataset, const Strings& labels, const Batches& batches) {
  LayerExamples result = collect_layer_examples(dataset, labels, batches);

  // An output whose few rows all fell to validation learns from them instead.
  std::set<int> trained;
  for (const auto& example : result.examples) {
    if (!example.valid)
      std::ranges::transform(example.values, std::inserter(trained, trained.end()),
                             [](const auto& entry) { return entry.first; });
  }
  for (auto& example : result.examples) {
    example.valid = example.valid && std::ranges::all_of(example.values, [&](const auto& entry) {
                      return trained.contains(entry.first);
                    });
  }
  constexpr int fewest = 5;
  if (const auto count = std::ranges::count(result.examples, false, &LayerExamples::Example::valid); count < fewest) {
    fail("too few rows: the layer model has {} to train on once validation and test rows are set aside, and needs {}",
         count_of(count, "distinct measurement"), fewest);
  }
  Strings known;
  for (const LayerOutput& output : result.outputs) known.push_back(output.context);
  for (const auto& [hardware, batch] : batches) {
    if (!hardware.empty() && !position(known, hardware))
      fail("data.batch names the unknown hardware {}{}", excerpt(hardware), did_you_mean(hardware, known));
  }
  return result;
}

}  // namespace archcast::model
