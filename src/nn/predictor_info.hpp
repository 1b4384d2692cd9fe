#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/serial.hpp"
#include "nn/options_json.hpp"

namespace archcast {

/// One label in one context.
struct HeadInfo {
  std::string label;
  std::string context;      ///< The hardware, or a task that has no features. Blank if it has no name.
  bool takes_task = false;  ///< It serves any task, given its features.
  std::size_t rows = 0;     ///< The labels that it learned from.
  Transform transform = Transform::linear;
  double trust = 0;  ///< The prior variance of the network's features in it. 0 if they did not help on validation rows.
  int layer_output = -1;     ///< If it adds up layers, its place among the layer model's outputs.
  std::vector<int> sources;  ///< If it was adapted, the heads whose predictions it builds on.
  bool retired = false;      ///< An update replaced it. It stays as a source of other heads.

  /// Whether it was trained with the network, whose outputs are in the order of such heads.
  bool of_network() const { return layer_output < 0 && sources.empty(); }
};

/// One label of the layer model on one hardware.
struct LayerOutput {
  std::string label;
  std::string context;
  int batch = 1;                      ///< At which architectures are costed.
  std::array<std::size_t, 3> rows{};  ///< The distinct layers, blocks and networks that it learned from.
};

/// What an exported predictor says of itself.
struct PredictorInfo {
  SpaceSpec space;
  std::vector<LabelSpec> labels;
  std::vector<HeadInfo> heads;
  std::vector<LayerOutput> layer_outputs;
  int resolution = 0;        ///< For rows that state none.
  int least_resolution = 0;  ///< Of the graph predictor's rows. 0 if there is none.
  int most_resolution = 0;
  std::vector<int> resolutions;  ///< The distinct ones in those rows.
  double noise = 0;              ///< The most that its plain head was trained with.
  Extractor extractor;           ///< Its width is 0 unless a head takes a task.
  TaskCatalog catalog;
  PredictorOptions model;  ///< Of the graph predictor.
  int modules = 0;         ///< The module_version that it was made with.

  std::vector<int> heads_of(const std::string& label) const {
    std::vector<int> found;
    for (int head = 0; head < heads.size(); ++head) {
      if (heads[head].label == label && !heads[head].retired) found.push_back(head);
    }
    return found;
  }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HeadInfo, label, context, takes_task, rows, transform, trust,
                                                layer_output, sources, retired)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LayerOutput, label, context, batch, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PredictorInfo, space, labels, heads, layer_outputs, resolution,
                                                least_resolution, most_resolution, resolutions, noise, extractor,
                                                catalog, model, modules)

inline constexpr const char* predictor_format = "archcast-predictor";

}  // namespace archcast
