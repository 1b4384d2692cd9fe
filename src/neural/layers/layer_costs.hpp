#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "gp/calibration.hpp"
#include "neural/layers/layer_network.hpp"
#include "neural/torch.hpp"
#include "space/choice_layers.hpp"

namespace archcast::neural {

/// What a layer adds to its network. A network's terms are the sums of its layers'.
namespace term {
enum Term : std::uint8_t { time, count, outputs, macs, depthwise_time, pointwise_time, unseen_time, outside, size };
}  // namespace term

/// The layer model's estimates have two columns after the usual three. The first is positive if a layer lies outside
/// what was measured. The second says of a layer whether it was itself measured, and gives the plain sum of a network.
inline constexpr std::int64_t outside_column = 3;
inline constexpr std::int64_t measured_column = 4;
inline constexpr std::int64_t layer_sum_column = 4;

/// Costs single layers. A layer or block that was measured gets its measurement, and any other the network's
/// prediction. `output` is always a tensor with one index.
class LayerCosts : public torch::nn::Module {
 public:
  /// What training knows of one output.
  struct Knowledge {
    std::vector<graph::Layer> covered;  ///< All layers that were in any measurement.
    std::vector<graph::Layer> measured;
    std::vector<double> values;          ///< For each of those, the log of its mean.
    gp::IntervalQuantiles seen, unseen;  ///< The ends of the 90% intervals, as log ratios.
    double offset = 0;                   ///< What is added to a label before its logarithm is taken.
    int batch = 1;                       ///< The batch size at which architectures are costed.
    /// Mean milliseconds by resolution and layers. Resolution 0 holds the mean over all.
    std::map<std::pair<int, std::vector<graph::Layer>>, double> blocks;
  };

  /// It starts on the CPU. A space that has no layers gets no cost table.
  LayerCosts(LayerNetwork network, const std::vector<Knowledge>& outputs, const space::Space& space);
  /// From what store_module() made of one.
  explicit LayerCosts(const io::TensorMap& tensors);

  /// layers [layers, layer columns] -> estimates [layers, 5]
  Tensor cost(const Tensor& layers, const Tensor& output);
  /// [layers, term::size]
  Tensor terms(const Tensor& layers, const Tensor& output);
  /// The terms that each choice of each node adds at `resolution` [1], and last those that every architecture has:
  /// [nodes * operations + 1, term::size].
  Tensor cost_table(const Tensor& resolution, const Tensor& output);

  bool has_cost_table() const { return incidence_.defined(); }
  std::int64_t outputs() const { return offsets_.size(0); }
  /// Half the width of an unmeasured layer's interval, as a log ratio.
  double unseen_error(std::int64_t output) const;

 private:
  void add_choice_layers(const space::Space& space, const std::vector<Knowledge>& outputs);
  void add_blocks(const space::Space& space, const space::ChoiceLayers& choices, const std::vector<Knowledge>& outputs);

  LayerNetwork network_{nullptr};
  Tensor keys_, values_;  ///< The measured layers, sorted by key.
  Tensor ranges_;         ///< [outputs, kinds, least or most, sizes]
  Tensor spreads_;        ///< [outputs, unseen or seen, 3]
  /// [outputs, 2]: the layout and bias, where all measured layers had the same. Any layer is then taken to have it, as
  /// tables often leave these out.
  Tensor settings_;
  Tensor offsets_, batches_;
  Tensor choice_layers_, choice_strides_;  ///< The distinct layers of the space, as ChoiceLayers has them.
  Tensor incidence_;                       ///< [nodes * operations + 1, those layers]: how often each choice has each.
  Tensor block_resolutions_, block_slots_, block_changes_;
};

}  // namespace archcast::neural
