#pragma once

#include <array>
#include <span>
#include <string>

#include "core/runner.hpp"
#include "data/estimate.hpp"
#include "data/profile.hpp"
#include "io/safetensors.hpp"
#include "space/variable.hpp"

namespace archcast::model {

/// One label of the layer model on one hardware.
struct LayerOutput {
  std::string label;
  std::string context;
  int batch = 1;  ///< The batch size at which architectures are costed.
  std::array<std::size_t, data::levels.size()>
      rows{};  ///< How many distinct measurements of each level it learned from.

  std::size_t rows_of(data::Level level) const { return rows[static_cast<int>(level)]; }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LayerOutput, label, context, batch, rows)

/// Trained networks that cost single layers, with a graph-level term for each output of latency. `neural` implements
/// it.
class LayerModel {
 public:
  virtual ~LayerModel() = default;

  virtual io::TensorMap tensors() const = 0;

  /// Each layer alone.
  virtual data::Estimates predict_layers(std::span<const graph::Layer> layers, int output,
                                         const Runner& runner) const = 0;
  /// The latency of all the layers as one network.
  virtual data::Estimate predict_network(std::span<const graph::Layer> layers, int output,
                                         const Runner& runner) const = 0;
  /// The latency of architectures of its space.
  virtual data::Estimates predict_architectures(std::span<const space::Architecture> architectures, int output,
                                                const Runner& runner) const = 0;
};

}  // namespace archcast::model
