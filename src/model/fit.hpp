#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "model/journal.hpp"
#include "model/layer_examples.hpp"
#include "model/network_options.hpp"
#include "model/networks.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

/// When a fit trains its network. Tasks, noise for guidance and a plain head always need it. `automatic` also trains it
/// where there are enough validation rows to show a gain, and keeps it only if they do.
enum class NetworkUse : std::uint8_t { automatic, always, if_needed };
inline constexpr std::array<std::string_view, 3> network_use_names{"auto", "always", "if_needed"};

/// How the latency of a space's points is learned.
enum class LatencyModel : std::uint8_t {
  automatic,  ///< From layers if any were measured, and otherwise as any other label.
  layers,     ///< From their layers, by the layer network.
  rates       ///< From their layers, by the latency head alone.
};
inline constexpr std::array<std::string_view, 3> latency_model_names{"auto", "layers", "rates"};

struct FitOptions {
  std::uint64_t seed = 0;
  bool keep_failed = false;  ///< No label is an accident, however far it lies from those of like architectures.
  PredictorTraining predictor;
  NetworkUse network = NetworkUse::automatic;
  /// If it is set, it takes the place of the network that would be trained. It must have the same outputs and classes.
  std::shared_ptr<const Encoder> trained_encoder;

  /// Whether the layer model learns the latency of architectures even if no layers were measured.
  LatencyModel latency = LatencyModel::automatic;
  LayerTraining layers;
  Strings layer_labels;  ///< Empty for time, power and memory.
  Batches batches;
  bool graph_features = true;  ///< Whether it learns from the features of any graph, in a space that is made for that.
  bool edges = true;           ///< Whether the latency of an ONNX operator depends on its neighbours.
};

/// Learns every label of the dataset from its training and validation parts. All numbers must be stated. Throws a
/// UserError, before it starts the journal, if there is too little to learn from.
Predictor fit(const data::Dataset& dataset, const FitOptions& options, const Networks& networks, const Runner& runner,
              Journal& journal);

}  // namespace archcast::model
