#pragma once

#include <optional>

#include "core/json.hpp"
#include "model/journal.hpp"
#include "model/network_options.hpp"
#include "space/space.hpp"

namespace archcast::neural {

struct SupernetTraining {
  Path images;                   ///< A folder of class folders.
  Path start;                    ///< A supernet to fine-tune, if any.
  std::vector<int> resolutions;  ///< Empty for the space's.
  int subnets = 2;               ///< Sampled in each step, besides the largest.
  double distillation = 0.5;     ///< The share of their target that is the largest subnet's prediction.
  double valid = 0.04;           ///< The share of the images that is held out.
  bool freeze_norms = false;     ///< Whether training normalises by the largest subnet's statistics at its start.
  std::string job;               ///< Ranks train together only if this is equal on all of them.
  model::LoopOptions loop{.steps = 4000,
                          .batch = 96,
                          .learning_rate = 0.004,
                          .warmup = 100,
                          .clip = 5,
                          .ema = 0.98,
                          .check_every = 200,
                          .patience = 0};
};

inline constexpr const char* supernet_file_name = "supernet.safetensors";

struct SubnetAccuracy {
  std::string subnet;  ///< "smallest" or "largest".
  int resolution = 0;
  double accuracy = 0;  ///< In percent, on the held-out images.
};

struct SupernetResult {
  std::size_t classes = 0;
  std::int64_t images = 0;
  std::int64_t held_out = 0;
  std::vector<SubnetAccuracy> subnets;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SubnetAccuracy, subnet, resolution, accuracy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SupernetResult, classes, images, held_out, subnets)

/// Backend::train_supernet().
std::optional<SupernetResult> train_supernet_on_images(const space::SpacePtr& space, const SupernetTraining& options,
                                                       const std::function<Path(std::uint64_t)>& start,
                                                       const model::TrainingRun& run);

}  // namespace archcast::neural
