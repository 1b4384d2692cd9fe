#pragma once

#include <map>
#include <string>

#include "nn/runnable.hpp"
#include "space/space.hpp"

namespace archcast {

/// One set of weights from which every architecture of a space takes its own (Cai et al., 2020). A narrower layer takes
/// the first channels, and a smaller kernel is a learned linear map of the centre of the next larger one.
class Supernet : public torch::nn::Module {
 public:
  /// With random weights. Throws a UserError if the space has no supernet.
  Supernet(SpacePtr space, int classes);

  /// Logits, with batch norms on the statistics of `images`: the subnets' statistics differ, so none are tracked.
  Tensor forward(const Architecture& architecture, const Tensor& images) const;

  /// Sets the subnet's batch-norm statistics to their means over the batches.
  void calibrate(const Architecture& architecture, const std::vector<Tensor>& batches);

  /// A copy of the subnet for inference, with the statistics as they stand.
  RunnableNetwork subnet(const Architecture& architecture) const;

  /// Parameters and statistics with their names in a checkpoint, from input to output.
  const std::vector<std::pair<std::string, Tensor>>& state() const { return state_; }
  const Space& space() const { return *space_; }

 private:
  using Normalise = std::function<Tensor(const Tensor& x, const std::string& norm)>;

  void add_layer(const Layer& layer, const WeightNames& names, bool ends_branch);
  Tensor run(const Architecture& architecture, const Tensor& images, const Normalise& normalise) const;
  /// Before the batch norm.
  LayerWeights slice(const Layer& layer, const WeightNames& names) const;
  Tensor first(const std::string& name, std::int64_t count) const;

  SpacePtr space_;
  std::vector<std::pair<std::string, Tensor>> state_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace archcast
