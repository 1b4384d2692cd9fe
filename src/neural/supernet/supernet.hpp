#pragma once

#include <map>
#include <string>

#include "neural/runtime/runnable.hpp"
#include "space/space.hpp"

namespace archcast::neural {

/// One set of weights from which every architecture of a space takes its own (Cai et al., 2020). A narrower layer takes
/// the first channels, and a smaller kernel is a learned linear map of the centre of the next larger one.
class Supernet : public torch::nn::Module {
 public:
  /// With random weights. Throws a UserError if the space has no supernet.
  Supernet(space::SpacePtr space, int classes);

  /// Logits, with batch norms on the statistics of `images`: the subnets' statistics differ, so none are tracked.
  /// `frozen` batch norms use the statistics as they stand instead.
  Tensor forward(const space::Architecture& architecture, const Tensor& images, bool frozen = false) const;

  /// Sets the subnet's batch-norm statistics to their means over the batches.
  void calibrate(const space::Architecture& architecture, const std::vector<Tensor>& batches);

  /// A copy of the subnet for inference, with the statistics as they stand.
  RunnableNetwork subnet(const space::Architecture& architecture) const;

  /// Parameters and statistics with their names in a checkpoint, from input to output.
  const std::vector<std::pair<std::string, Tensor>>& state() const { return state_; }
  const space::Space& space() const { return *space_; }

 private:
  using Normalise = std::function<Tensor(const Tensor& x, const std::string& norm)>;

  void add_layer(const graph::Layer& layer, const space::WeightNames& names, bool ends_branch);
  Tensor run(const space::Architecture& architecture, const Tensor& images, const Normalise& normalise) const;
  /// Before the batch norm.
  LayerWeights slice(const graph::Layer& layer, const space::WeightNames& names) const;
  Tensor first(const std::string& name, std::int64_t count) const;

  space::SpacePtr space_;
  std::vector<std::pair<std::string, Tensor>> state_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace archcast::neural
