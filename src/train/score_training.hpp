#pragma once

#include <vector>

#include "nn/compute.hpp"
#include "nn/options.hpp"
#include "nn/sde.hpp"
#include "space/space.hpp"
#include "train/run_folder.hpp"

namespace archcast {

struct ScoreTraining {
  ScoreOptions model;
  Sde sde;
  LoopOptions loop{.steps = 3000,
                   .batch = 256,
                   .learning_rate = 0.01,
                   .warmup = 100,
                   .weight_decay = 0.01,
                   .ema = 0.995,
                   .check_every = 200,
                   .patience = 0};
};

/// Every architecture has its resolution.
struct ScoreData {
  SpaceSpec space;
  std::vector<Architecture> train, valid, test;
};

/// Trains a score model, and writes it into the run folder as score.pt.
void train_score_model(const ScoreData& data, const ScoreTraining& options, const RunFolder& folder,
                       const ComputeOptions& compute, std::uint64_t seed);

}  // namespace archcast
