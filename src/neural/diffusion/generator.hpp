#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "neural/backend.hpp"
#include "neural/compute.hpp"
#include "neural/diffusion/score.hpp"
#include "neural/replay.hpp"

namespace archcast::neural {

/// Steers sampling. Given the latest estimate of the clean state [batch, width] and the noise, it returns the gradient
/// there of the log of a weight that the samples' distribution is multiplied by.
using Guide = std::function<Tensor(const Tensor& estimate, double noise)>;

/// Runs a score model, with the runner's threads, device and precision for as long as it lives.
class Generator {
 public:
  Generator(const model::ScoreModel& model, const Runner& runner);

  const model::ScoreInfo& info() const { return info_; }
  torch::Device device() const { return scope_.device(); }

  /// One batch. Each sample's node matrix is thresholded at 0.5, with no masking or repair, and gives no architecture
  /// if that is not a valid one.
  std::vector<std::optional<space::Architecture>> sample(int count, const model::SamplerOptions& options,
                                                         std::uint64_t seed, const Guide& guide = {});
  GeneratedSamples generate(int count, const model::SamplerOptions& options, std::uint64_t seed);
  ScoreLoss loss(std::span<const space::Architecture> architectures, std::uint64_t seed);

 private:
  /// The network's pass over tensors that stay in place, so that a GPU can replay it.
  struct Step {
    Tensor noisy, noise, expected;
    std::optional<Replay> run;
  };

  Tensor denoise(const Tensor& noisy, const Tensor& noise);
  /// One with room for `count` samples.
  Step& step_for(int count);

  Runner runner_;
  ComputeScope scope_;
  RandomScope random_;
  model::ScoreInfo info_;
  ScoreNetwork network_;
  Tensor adjacency_;
  std::map<std::int64_t, Step> steps_;  ///< By their number of samples.
};

}  // namespace archcast::neural
