#pragma once

#include "core/json.hpp"
#include "nn/compute.hpp"
#include "space/space.hpp"
#include "train/run_folder.hpp"

namespace archcast {

struct SupernetTraining {
  Path images;                   ///< A folder of class folders.
  Path start;                    ///< A supernet to fine-tune, if any.
  std::vector<int> resolutions;  ///< Empty for the space's.
  int subnets = 2;               ///< Sampled in each step, besides the largest.
  double distillation = 0.5;     ///< The share of their target that is the largest subnet's prediction.
  double valid = 0.04;           ///< The share of the images that is held out.
  LoopOptions loop{.steps = 4000,
                   .batch = 96,
                   .learning_rate = 0.004,
                   .warmup = 100,
                   .clip = 5,
                   .ema = 0.98,
                   .check_every = 200,
                   .patience = 0};
};

/// Trains in the folder that `claim` gives for the images' fingerprint, and saves the supernet there. Returns the
/// accuracies of the smallest and the largest subnet on the held-out images.
Json train_supernet(const SpacePtr& space, const SupernetTraining& options,
                    const std::function<RunFolder(std::uint64_t)>& claim, const ComputeOptions& compute,
                    std::uint64_t seed);

}  // namespace archcast
