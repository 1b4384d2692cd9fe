#pragma once

#include <vector>

#include "nn/heads.hpp"
#include "nn/layer_network.hpp"
#include "nn/script.hpp"
#include "space/menu.hpp"

namespace archcast {

/// What a layer adds to its network. A network's terms are the sums of its layers'.
namespace term {
enum Term : std::uint8_t { time, count, outputs, macs, depthwise_time, pointwise_time, unseen_time, outside, size };
}

/// Costs layers, and adds them up for lists of layers and for a space's architectures. A layer or block that was
/// measured gets its measurement, and any other the network's prediction. `output` is a tensor with one index.
class LayerModelImpl : public torch::nn::Module {
 public:
  /// What training knows of one output.
  struct Knowledge {
    std::vector<Layer> covered;  ///< All that were in any measurement.
    std::vector<Layer> measured;
    std::vector<double> values;  ///< For each of those, the log of its mean.
    Spread seen, unseen;         ///< The ends of the 90% intervals, as log ratios.
    double offset = 0;           ///< What is added to a label before its logarithm is taken.
    int batch = 1;               ///< At which architectures are costed.
    /// Mean milliseconds by resolution and layers. Resolution 0 holds the mean over all.
    std::map<std::pair<int, std::vector<Layer>>, double> blocks;
  };

  /// Everything stays on the CPU. A space that has no layers gets no menu.
  LayerModelImpl(LayerNetwork network, const std::vector<Knowledge>& outputs, const Space& space);

  /// layers [layers, 15] -> [layers, 5]: the prediction, its interval's ends, how far the layer lies outside the range
  /// of those measured as a log ratio, and whether it was itself measured
  Tensor cost(const Tensor& layers, const Tensor& output);
  /// [layers, term::size]
  Tensor terms(const Tensor& layers, const Tensor& output);
  /// The terms that each choice adds at resolution `side` [1]: [nodes * operations + 1, term::size].
  Tensor menu(const Tensor& side, const Tensor& output);
  bool has_menu() const { return incidence_.defined(); }

 private:
  void add_menu(const Space& space, const std::vector<Knowledge>& outputs);
  void add_blocks(const Space& space, const LayerMenu& menu, const std::vector<Knowledge>& outputs);

  LayerNetwork network_;
  Tensor keys_, values_;  ///< Of the measured layers, sorted by key.
  Tensor ranges_;         ///< [outputs, kinds, 2, sizes]
  Tensor spreads_;        ///< [outputs, unseen or seen, 3]
  /// [outputs, 2]: the layout and bias, where all measured layers had the same. Any layer is then taken to have it, as
  /// tables often leave these out.
  Tensor settings_;
  Tensor offsets_, batches_;
  Tensor menu_layers_, menu_strides_, incidence_;
  Tensor block_sides_, block_slots_, block_changes_;
};
TORCH_MODULE(LayerModel);

/// The graph-level term: how a network's latency relates to the sum of its layers', for fusion and overheads.
class NetworkTotal : public torch::nn::Module {
 public:
  /// `ratio` predicts latency over sum from describe(). `layer_error` is the width of an unmeasured layer's interval.
  NetworkTotal(HeadPtr ratio, double layer_error);

  /// terms [networks, term::size] -> [networks, columns]. A latency that is linear in the sum, the number of layers and
  /// their output is, once divided by the sum, linear in the first block of these.
  static Tensor describe(const Tensor& terms);
  static FeatureBlocks blocks();

  /// [networks, 5]: latency, its interval's ends, the number of layers outside what was measured, and the plain sum
  Tensor forward(const Tensor& terms) const;

 private:
  HeadPtr ratio_;
  double layer_error_;
};

/// A module with the methods `cost`, `network` and `architectures`, each of which takes an output's index last.
/// `totals` is null for outputs other than latency.
torch::jit::Module trace_layer_model(LayerModel& model, const std::vector<std::shared_ptr<NetworkTotal>>& totals);

}  // namespace archcast
