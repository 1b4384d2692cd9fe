#include "train/profile_examples.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"

namespace archcast {
namespace {

class ProfileGatherer {
 public:
  ProfileGatherer(const Space& space, const Batches& batches) : space_(space), batches_(batches) {}

  void add_profile(const Profile& profile, const Split& split, const Strings& labels) {
    std::map<std::string, std::set<std::string>> backends;
    for (const Measurement& row : profile.rows) {
      if (!row.backend.empty()) backends[row.hardware].insert(row.backend);
    }
    for (const std::size_t at : split.learned()) {
      const Measurement& row = profile.rows[at];
      // Only time adds up over layers, so the other labels are learned from single layers.
      for (std::size_t label = 0; label < (row.level == Level::layer ? profile_labels.size() : 1); ++label) {
        if (std::isnan(row.values[label]) || !position(labels, profile_labels[label])) continue;
        const int output =
            output_of(profile_labels[label], backends[row.hardware].size() > 1 ? row.device() : row.hardware);
        layouts_[output] = row.layers.front().layout;
        add({row.level, row.layers, row.resolution, {}, split.parts[at] == Part::valid}, output, row.values[label]);
      }
    }
  }

  void add_table(const LabelTable& table, const Split& split) {
    const std::size_t label = std::ranges::find(table.labels, "latency_ms", &LabelSpec::name) - table.labels.begin();
    if (label == table.labels.size()) return;
    for (const Part part : {Part::train, Part::valid}) {
      for (const auto& [hardware, observations] : table.observations(label, split.rows(part))) {
        const int output = output_of("latency_ms", hardware);
        for (const Observation& observation : observations) {
          const Architecture& architecture = table.subjects[observation.row].architecture;
          auto layers = deployed_layers(space_.layer_graph(architecture), result.outputs[output].batch);
          for (Layer& layer : layers) layer.layout = layouts_[output];
          add({Level::network, std::move(layers), 0, architecture, part == Part::valid}, output, observation.value);
        }
      }
    }
  }

  ProfileExamples result;

 private:
  int output_of(std::string_view label, const std::string& context) {
    const auto [entry, added] = outputs_.try_emplace({label, context}, result.outputs.size());
    const auto batch = batches_.find(batches_.contains(context) ? context : "");
    if (added) result.outputs.push_back({std::string(label), context, batch == batches_.end() ? 1 : batch->second});
    return entry->second;
  }

  void add(ProfileExamples::Example example, int output, double value) {
    const auto [entry, added] = examples_.try_emplace(
        {example.level, example.valid, example.resolution, example.layers}, result.examples.size());
    if (added) result.examples.push_back(std::move(example));
    ProfileExamples::Example& stored = result.examples[entry->second];
    if (!stored.values.contains(output)) ++result.outputs[output].rows[static_cast<int>(stored.level)];
    stored.values[output].push_back(value);
  }

  const Space& space_;
  const Batches& batches_;
  std::map<int, Layout> layouts_;  ///< Architectures run in the layout of their hardware's layers.
  std::map<std::pair<std::string_view, std::string>, int> outputs_;
  std::map<std::tuple<Level, bool, int, std::vector<Layer>>, std::size_t> examples_;
};

}  // namespace

ProfileExamples gather_profile(const ProfileSources& sources, const Space& space, const Strings& labels,
                               const Batches& batches) {
  ProfileGatherer gatherer(space, batches);
  if (sources.profile != nullptr) {
    gatherer.add_profile(*sources.profile, *sources.profile_split,
                         labels.empty() ? Strings{"latency_ms", "power_w", "memory_mb"} : labels);
  }
  if (sources.table != nullptr) gatherer.add_table(*sources.table, *sources.table_split);
  ProfileExamples& result = gatherer.result;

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
  if (const auto count = std::ranges::count(result.examples, false, &ProfileExamples::Example::valid); count < fewest) {
    fail("too few rows: the layer model has {} to train on once validation and test rows are set aside, and needs {}",
         count_of(count, "distinct measurement"), fewest);
  }
  Strings known;
  for (const LayerOutput& output : result.outputs) known.push_back(output.context);
  for (const auto& [hardware, batch] : batches) {
    if (!hardware.empty() && !position(known, hardware))
      fail("data.batch names the unknown hardware {}{}", excerpt(hardware), did_you_mean(hardware, known));
  }
  return std::move(result);
}

}  // namespace archcast
