#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "gp/calibration.hpp"
#include "neural/layers/layer_network.hpp"
#include "neural/torch.hpp"
#include "space/choice_layers.hpp"

namespace archcast::neural {

/// What a layer adds to its network. A network's terms are the sums of its layers'. `unseen_time` is the time of a
/// layer that was not measured, times its remoteness().
namespace term {
enum Term : std::uint8_t { time, count, outputs, macs, depthwise_time, pointwise_time, unseen_time, outside, size };
}  // namespace term

/// The layer model's estimates have two columns after the usual three. The first is positive if a layer lies outside
/// what was measured. The second says of a layer whether it was itself measured, and gives the plain sum of a network.
/// A layer's estimate ends with its remoteness().
inline constexpr std::int64_t outside_column = 3;
inline constexpr std::int64_t measured_column = 4;
inline constexpr std::int64_t layer_sum_column = 4;
inline constexpr std::int64_t remoteness_column = 5;

/// The layers that stand for those which an output was trained on, as points [anchors, columns]. There are always as
/// many, so that all outputs share one tensor.
Tensor anchors_of(const std::vector<graph::Layer>& trained, std::size_t count);

/// How far each layer lies from the nearest anchor, as a factor for its interval. The network errs least beside the
/// shapes that it was trained on, and another family of networks has other shapes.
Tensor remoteness(const LayerShapes& layers, const Tensor& anchors);

/// Costs single layers. A layer or block that was measured gets its measurement, and any other the network's
/// prediction. `output` is always a tensor with one index.
class LayerCosts : public torch::nn::Module {
 public:
  /// What training knows of one output.
  struct Knowledge {
    std::vector<graph::Layer> covered;  ///< All layers that were in any measurement.
    std::vector<graph::Layer> measured;
    std::vector<double> values;  ///< For each of those, the log of its mean.
    Tensor anchors;
    /// The ends of the 90% intervals, as log ratios. Those of an unseen layer are multiplied by its remoteness().
    gp::ErrorDistribution seen, unseen;
    double offset = 0;  ///< What is added to a label before its logarithm is taken.
    int batch = 1;      ///< The batch size at which architectures are costed.
    /// Mean milliseconds by resolution and layers. Resolution 0 holds the mean over all.
    std::map<std::pair<int, std::vector<graph::Layer>>, double> blocks;
  };

  /// It starts on the CPU. A space that has no layers, or whose arcs vary, gets no cost table.
  LayerCosts(LayerNetwork network, const std::vector<Knowledge>& outputs, const space::Space& space);
  /// From what store_module() made of one.
  explicit LayerCosts(const io::TensorMap& tensors);

  /// layers [layers, layer columns] -> estimates [layers, 6]
  Tensor cost(const Tensor& layers, const Tensor& output);
  /// [layers, term::size]
  Tensor terms(const Tensor& layers, const Tensor& output);
  /// The terms that each choice of each node adds at `resolution` [1], and last those that every architecture has:
  /// [rows, term::size], with the rows of space::for_each_choice().
  Tensor cost_table(const Tensor& resolution, const Tensor& output);

  /// nodes [batch, nodes, operations] -> [batch, rows], with a 1 for each row of that table that an architecture has.
  Tensor chosen_rows(const Tensor& nodes) const;
  bool has_cost_table() const { return incidence_.defined(); }
  /// The batch size at which architectures are costed.
  int batch(std::int64_t output) const { return batches_[output].item<int>(); }
  std::int64_t outputs() const { return offsets_.size(0); }
  /// Half the width of an unmeasured layer's interval, as a log ratio, at a remoteness of 1.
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
  Tensor anchors_;  ///< [outputs, anchors, columns]. Models of the first release have none.
  Tensor offsets_, batches_;
  Tensor choice_layers_, choice_strides_;  ///< The distinct layers of the space, as ChoiceLayers has them.
  Tensor incidence_;                       ///< [rows, those layers]: how often each choice has each.
  Tensor factors_;                         ///< The space's product_factors(). Undefined if it has none.
  Tensor block_resolutions_, block_slots_, block_changes_;
};

}  // namespace archcast::neural
